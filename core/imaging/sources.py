"""Lists the files behind a set of paths. Zips are read in place, so nothing is written to disk."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO, Literal
from zipfile import ZipFile, ZipInfo

from core.errors import ChestrankError
from core.imaging.found import Skipped, setting_aside
from core.imaging.limits import MAX_FILES, MAX_UNPACKED_BYTES
from core.upload import Upload

Kind = Literal["dicom", "picture", "nifti", "gzip", "zip"]

_SIGNATURES: tuple[tuple[Kind, int, tuple[bytes, ...]], ...] = (
    ("dicom", 128, (b"DICM",)),
    ("picture", 0, (b"\x89PNG", b"\xff\xd8\xff")),
    ("zip", 0, (b"PK\x03\x04", b"PK\x05\x06")),
    ("gzip", 0, (b"\x1f\x8b",)),
    ("nifti", 344, (b"n+1\0",)),
    ("nifti", 4, (b"n+2\0",)),
    # With no preamble, a data set starts at group 0002 or 0008, in either byte order.
    ("dicom", 0, (b"\x02\x00", b"\x08\x00", b"\x00\x08")),
)
_SIGNATURE_BYTES = 348
_ENCRYPTED_FLAG = 0x1
_BUFFER_BYTES = 8192  # or a look at each header would unpack much of each slice


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open: Callable[[], BinaryIO]


def kind_of(stream: BinaryIO | io.BufferedIOBase) -> Kind:
    """Judges by content, as scanners often write no extension. Rewinds the stream."""
    start = stream.read(_SIGNATURE_BYTES)
    stream.seek(0)
    for kind, offset, signatures in _SIGNATURES:
        if start.startswith(signatures, offset):
            return kind
    problem = "It is not DICOM, NIfTI, PNG or JPEG" if start else "The file is empty"
    raise ChestrankError(f"{problem}. Export the scan again, as DICOM if you can.")


def upload_source(upload: Upload) -> Source:
    return Source(upload.name, len(upload.data), partial(io.BytesIO, upload.data))


def list_sources(
    inputs: Sequence[Path | Upload | Source], archives: ExitStack, skipped: list[Skipped]
) -> list[Source]:
    """Each file once. Zips stay open until `archives` is closed."""
    files: dict[Path, str] = {}
    given: list[Source] = []
    for each in inputs:
        if not isinstance(each, Path):
            given.append(upload_source(each) if isinstance(each, Upload) else each)
            continue
        with setting_aside(each.name or str(each), skipped):
            above = len(each.parent.parts)
            for file in _files_behind(each, skipped):
                files.setdefault(file, "/".join(file.parts[above:]))
    for file, name in files.items():
        with setting_aside(name, skipped):
            status = file.stat()
            if not S_ISREG(status.st_mode):
                raise ChestrankError("It is not an ordinary file. Choose a scan instead.")
            given.append(Source(name, status.st_size, partial(_open_file, file)))
    sources: list[Source] = []
    for source in given:
        with setting_aside(source.name, skipped):
            with source.open() as stream:
                is_zip = kind_of(stream) == "zip"
            if is_zip:
                archive = archives.enter_context(ZipFile(archives.enter_context(source.open())))
                sources += zip_members(archive, source.name, MAX_FILES, MAX_UNPACKED_BYTES)
            else:
                sources.append(source)
    return sources


def _files_behind(path: Path, skipped: list[Skipped]) -> list[Path]:
    if path.is_dir():
        files = sorted(islice(_walk(path), MAX_FILES + 1), key=lambda file: file.parts)
        _check_count(len(files), MAX_FILES)
        return files
    if path.name.upper() != "DICOMDIR":
        return [path]

    from core.imaging.dicom.header import referenced_files

    # Matched against what is there, since a mounted CD may show its names in lower case.
    wanted = referenced_files(path)
    files = sorted(
        file
        for file in _walk(path.parent)
        if file.relative_to(path.parent).as_posix().upper() in wanted
    )
    if missing := max(len(wanted) - len(files), 0):
        reason = f"{missing} of the files it lists are not in its folder. Copy the whole folder."
        skipped.append(Skipped(path.name, reason))
    return files


def _walk(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def zip_members(archive: ZipFile, name: str, most_files: int, most_bytes: int) -> list[Source]:
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    _check_count(len(members), most_files)
    # zipfile stops at a member's declared size, so the declared sizes bound the work.
    if sum(member.file_size for member in members) > most_bytes:
        raise ChestrankError(
            f"It unpacks to more than {most_bytes // 2**30} GiB. Zip fewer scans at a time."
        )
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        raise ChestrankError("The zip needs a password. Unpack it first.")
    return [
        Source(
            f"{name}/{member.filename}", member.file_size, partial(_open_member, archive, member)
        )
        for member in sorted(members, key=lambda member: member.filename)
    ]


def _open_file(file: Path) -> BinaryIO:
    return file.open("rb")


class _Member(io.RawIOBase):
    """Seeks by reading, since zipfile stops checking a stored member's CRC once it has to seek."""

    def __init__(self, archive: ZipFile, member: ZipInfo) -> None:
        self._open, self._size = partial(archive.open, member), member.file_size
        self._stream, self._place = self._open(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def _read(self, size: int) -> bytes:
        if self._place < self._stream.tell():
            self._stream = self._open()
        while (gap := min(self._place, self._size) - self._stream.tell()) > 0:
            if not self._stream.read(min(gap, 2**20)):
                break
        self._place += len(data := self._stream.read(size))
        return data

    def readall(self) -> bytes:
        return self._read(-1)

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _open_member(archive: ZipFile, member: ZipInfo) -> BinaryIO:
    # Buffered, because a DICOM header is parsed in hundreds of small reads.
    return io.BufferedReader(_Member(archive, member), _BUFFER_BYTES)


def _check_count(files: int, most: int) -> None:
    if not 0 < files <= most:
        amount = f"more than {most:,}" if files else "no"
        raise ChestrankError(f"It holds {amount} files. Choose one study at a time.")
