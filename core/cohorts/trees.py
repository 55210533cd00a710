"""A cohort's files, on disk, in a zip or uploaded. A zip is read in place, and never unpacked."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from posixpath import normpath
from zipfile import ZipFile

from core.errors import ChestrankError
from core.imaging.sources import Source, zip_members

MOST_FILES = 1_000_000
MOST_UNPACKED_BYTES = 64 * 2**30
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
MANIFESTS = ("labels.csv", "labels.xlsx")
MASKS = re.compile(r"masks?|lung masks|infection masks", re.IGNORECASE)
_DEEPEST_TOP, _LEAST_LOOSE_IMAGES = 20, 5


def _is_clutter(part: str) -> bool:
    return part.startswith(".") or part.casefold() in _CLUTTER


@dataclass(frozen=True)
class Folder:
    """Names are paths from the root, joined by `/`."""

    root: Path

    @cached_property
    def names(self) -> list[str]:
        found = (
            Path(parent, file).relative_to(self.root).as_posix()
            for top in self.root.iterdir()
            for parent, _, files in os.walk(top)
            for file in files
        )
        names = sorted(islice(found, MOST_FILES + 1))
        if len(names) > MOST_FILES:
            raise ChestrankError(f"{self.root} holds over {MOST_FILES:,} files. Give a part of it.")
        return [name for name in names if not any(map(_is_clutter, name.split("/")))]

    def holds(self, name: str) -> bool:
        # A Path fails on too long a name, and takes longer to make than the file to find.
        return os.path.exists(os.path.join(self.root, name))  # noqa: PTH110, PTH118

    def source(self, name: str) -> Source:
        file = self.root / name
        return Source(name, file.stat().st_size, lambda: file.open("rb"))

    def packed(self, name: str) -> tuple[Source, ...]:
        return ()

    def entries(self) -> dict[str, bool]:
        """What lies directly in it, and whether that is a folder."""
        return {x.name: x.is_dir() for x in self.root.iterdir() if not _is_clutter(x.name)}

    def inside(self, folder: str) -> Folder:
        return Folder(self.root / folder)


@dataclass(frozen=True)
class Pack:
    """A name can reach nothing but a member, so no path leads out of it."""

    root: Path
    members: dict[str, Source]

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.members)

    def holds(self, name: str) -> bool:
        return bool(self.packed(name))

    def source(self, name: str) -> Source:
        return self.members[name]

    def packed(self, name: str) -> tuple[Source, ...]:
        """The file of that name, or those in the folder of that name."""
        name = normpath(name)
        first, last = (bisect_left(self.names, name + end) for end in "/0")  # 0 sorts next after /
        inside = [name] if name in self.members else self.names[first:last]
        return tuple(self.members[member] for member in inside)

    def entries(self) -> dict[str, bool]:
        return {name.partition("/")[0]: "/" in name for name in self.members}

    def inside(self, folder: str) -> Pack:
        parted = ((name.partition("/"), each) for name, each in self.members.items())
        members = {rest: each for (top, _, rest), each in parted if top == folder and rest}
        return Pack(self.root / folder, members)


Tree = Folder | Pack


def subfolders(tree: Tree) -> list[str]:
    entries = tree.entries().items()
    return [name for name, is_folder in entries if is_folder and not MASKS.fullmatch(name)]


def way_to_top(tree: Tree) -> list[Tree]:
    """The tree, and each sole folder within it, down to a manifest or to where the cases are.
    A loose file such as a README does not end the way."""
    way = [tree]
    while len(way) < _DEEPEST_TOP and not any(map(tree.holds, MANIFESTS)):
        loose = Counter(PurePosixPath(name).suffix for name in tree.entries())
        holds_images = len(way) > 1 and max(loose.values(), default=0) >= _LEAST_LOOSE_IMAGES
        if holds_images or len(folders := subfolders(tree)) != 1:
            break
        way.append(tree := tree.inside(folders[0]))
    return way


def _pack(root: Path, sources: Iterable[Source]) -> Pack:
    named = ((normpath(each.name.replace("\\", "/")).lstrip("/"), each) for each in sources)
    return Pack(root, {n: each for n, each in named if not any(map(_is_clutter, n.split("/")))})


def unzipped(root: Path, zip_file: Path | Source) -> Pack:
    try:
        archive = ZipFile(zip_file if isinstance(zip_file, Path) else zip_file.open())
        return _pack(root, zip_members(archive, ".", MOST_FILES, MOST_UNPACKED_BYTES))
    except (ChestrankError, PermissionError) as error:
        raise ChestrankError(f"{root}: {error}") from None
    except Exception:  # zipfile fails in many ways on bytes that have changed
        raise ChestrankError(f"{root} is cut short, or is no zip. Zip the folder again.") from None


def uploaded(files: Sequence[Source]) -> Pack:
    """One zip, or the files of a folder."""
    if len(files) == 1:
        return unzipped(Path(files[0].name), files[0])
    return _pack(Path("upload"), files)
