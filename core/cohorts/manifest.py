"""Reads a cohort from a table of labels, a folder of class folders, or a zip of either."""

import re
from pathlib import Path

from core.cohorts.class_folders import read_class_folders
from core.cohorts.cohort import PARTITION_SPELLINGS, Case
from core.cohorts.trees import MANIFESTS, Folder, Tree, unzipped, way_to_top
from core.disk import exists
from core.errors import ChestrankError
from core.tables.read import read_table
from core.tables.rows import MAX_BYTES
from core.tables.table import Table, name_key
from core.upload import Upload

MOST_CASES = 200_000
# A patient column that went unseen would leak patients into the test cases without a word.
_SPELLINGS = {
    "patient": r"(patient|pat|subject|person|participant)(id|no|nr|number|code|name)?\.?|pid|mrn",
    "group": r"group(id)?",
    "source": r"source",
    "partition": r"partition|split|subset|set",
}
_UNKNOWN = ("n/a", "#n/a", "na", "nan", "none", "null", "unknown", "-", "?")


def cohort_name(path: Path) -> str:
    path = path.resolve()
    if path.is_dir():
        return path.name
    return path.parent.name if path.stem.casefold() == "labels" else path.stem


def read_cohort(path: Path, nested: bool = False) -> list[Case]:
    """With `nested`, folders within a class folder are its subtypes."""
    name = cohort_name(path)
    if not exists(path):
        raise ChestrankError(f"There is no {path}. Give a labels.csv, a folder or a zip.")
    if path.is_dir():
        return read_tree(Folder(path), name, nested)
    if path.suffix.casefold() == ".zip":
        return read_tree(unzipped(path, path), name, nested)
    return _within_limit(_manifest(Folder(path.parent), path.name, name), path)


def read_tree(tree: Tree, name: str, nested: bool) -> list[Case]:
    way = way_to_top(tree)
    table = next(filter(way[-1].holds, MANIFESTS), None)
    cases = _manifest(way[-1], table, name) if table else read_class_folders(way, name, nested)
    return _within_limit(cases, tree.root)


def _within_limit(cases: list[Case], path: Path) -> list[Case]:
    if len(cases) > MOST_CASES:
        raise ChestrankError(f"{path} has {len(cases):,} cases; the limit is {MOST_CASES:,}.")
    return cases


def _column(table: Table, name: str) -> int | None:
    """The column of that very name, or else the first with another spelling of it."""
    spelt = (
        i for i, text in enumerate(table.header) if re.fullmatch(_SPELLINGS[name], name_key(text))
    )
    exact = table.find(name)
    return next(spelt, None) if exact is None else exact


def _detail(table: Table, name: str) -> list[str]:
    column = _column(table, name)
    cells = table.text(name if column is None else column)
    return ["" if cell.casefold() in _UNKNOWN else cell for cell in cells]


def _table(tree: Tree, file: str) -> Table:
    source: Path | Upload = tree.root / file
    if (tree.root / file).is_dir() if isinstance(tree, Folder) else file not in tree.members:
        raise ChestrankError(f"{source} is a folder, not a table. Rename it.")
    if not isinstance(tree, Folder):
        try:
            with tree.source(file).open() as stream:
                source = Upload(str(source), stream.read(MAX_BYTES + 1))
        except Exception:  # zipfile and each of its decompressors have errors of their own
            raise ChestrankError(f"{source} is damaged. Zip the folder again.") from None
    return read_table(source, required=("image", "label"))


def _manifest(tree: Tree, file: str, name: str) -> list[Case]:
    table = _table(tree, file)
    details = (_detail(table, column) for column in _SPELLINGS)
    cases = []
    for row, (written, label, patient, group, source, partition) in enumerate(
        zip(table.filled("image"), table.filled("label"), *details, strict=True)
    ):
        if not tree.holds(image := written.replace("\\", "/")):
            cause = f"there is no file {written!r}. Give paths from the table's own folder."
            raise table.error(row, "image", cause)
        if (known := PARTITION_SPELLINGS.get(partition.casefold())) is None:
            raise table.error(
                row, _column(table, "partition"), f"{partition!r} is not train, validation or test."
            )
        where = (f"{name} row {table.row_numbers[row]}", table.place(row), tree.root / image)
        cases.append(Case(*where, label, patient, group, source, known, tree.packed(image)))
    return cases
