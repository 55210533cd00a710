"""Reads whatever a PACS or a scanner exported. Each format's libraries load on first need."""

import gzip
import io
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from core.errors import ChestrankError
from core.imaging.found import Found, Intake, Skipped, setting_aside
from core.imaging.limits import MAX_UPLOAD_PIXELS
from core.imaging.pictures import read_picture
from core.imaging.scan import Scan
from core.imaging.sources import Source, kind_of, list_sources
from core.upload import Upload


class Loader(NamedTuple):
    name: str
    load: Callable[[], Found | None]
    is_flat: bool  # known to be a single image


def each_scan(
    inputs: Sequence[Path | Upload | Source],
    skipped: list[Skipped],
    key: bytes | None = None,
    most_pixels: float = math.inf,
) -> Iterator[Found]:
    """The scans in these files, folders, zips and DICOMDIRs, one in memory at a time.

    What is set aside goes into `skipped`. With a `key`, each DICOM scan carries a keyed hash of
    its patient id.
    """
    pixels = 0
    with ExitStack() as archives:
        for name, load, _ in list_loaders(list_sources(inputs, archives, skipped), key, skipped):
            found = None
            with setting_aside(name, skipped):
                if pixels >= most_pixels:
                    raise ChestrankError(
                        f"The scans before it already hold {most_pixels:,} pixels, "
                        "the limit for one upload. Open it on its own."
                    )
                found = load()
            if found:
                pixels += found.scan.pixels_zyx.size
                yield found


def read_scans(inputs: Sequence[Path | Upload | Source], key: bytes | None = None) -> Intake:
    """Every scan at once, and what was set aside."""
    skipped: list[Skipped] = []
    found = tuple(each_scan(inputs, skipped, key, MAX_UPLOAD_PIXELS))
    return Intake(found, tuple(sorted(skipped, key=lambda each: each.file)))


def read_scan(path: Path, key: bytes | None = None) -> Scan:
    """The one scan at `path`. An error names the file, so show it but do not log it."""
    first, *others = read_scans([path], key).require_scans()
    if others:
        raise ChestrankError(f"{path.name} holds {len(others) + 1} scans. Give one at a time.")
    return first.scan


def list_loaders(sources: list[Source], key: bytes | None, skipped: list[Skipped]) -> list[Loader]:
    """One for each scan, in the order of the files."""
    loaders: list[tuple[Source, Callable[[], Found | None], bool]] = []
    frames = []
    for source in sources:
        with setting_aside(source.name, skipped), source.open() as stream:
            if (kind := kind_of(stream)) == "dicom":
                from core.imaging.dicom.frames import read_frames

                frames += read_frames(source, stream)
            else:
                loaders.append((source, partial(_read_file, source), kind == "picture"))
    if frames:
        from core.imaging.dicom.load import load_stack
        from core.imaging.dicom.stacks import sort_into_stacks

        for stack in sort_into_stacks(frames, skipped):
            load = partial(load_stack, stack, key, skipped)
            loaders.append((stack[0].header.source, load, len(stack) == 1))
    place = {source: index for index, source in enumerate(sources)}
    loaders.sort(key=lambda each: place[each[0]])
    return [Loader(source.name, load, is_flat) for source, load, is_flat in loaders]


def _read_file(source: Source) -> Found:
    with source.open() as stream:
        kind = kind_of(stream)
        if kind == "picture":
            return read_picture(stream, source.name)
        content: BinaryIO | io.BufferedIOBase = stream
        if kind == "gzip":
            content = gzip.GzipFile(fileobj=stream)
        if kind_of(content) != "nifti":
            raise ChestrankError("It is packed in a way that is not read here. Unpack it first.")

        from core.imaging.nifti import read_nifti

        return read_nifti(content, source.name)
