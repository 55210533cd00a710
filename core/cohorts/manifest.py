"""Reads a cohort from a table of labels, or from a folder of class folders."""

import re
from pathlib import Path

from core.cohorts.cohort import Case
from core.errors import ChestrankError
from core.tables.read import read_table
from core.tables.table import Table, name_key

MOST_CASES = 200_000
_PARTITIONS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# A patient column that went unseen would leak patients into the test cases without a word.
_SPELLINGS = {
    "patient": r"(patient|pat|subject|person|participant)(id|no|nr|number|code|name)?\.?|pid|mrn",
    "group": r"group(id)?",
    "source": r"source",
    "partition": r"partition|split|subset|set",
}
_UNKNOWN = ("n/a", "#n/a", "na", "nan", "none", "null", "unknown", "-", "?")
_DESKTOP_FILES = ("thumbs.db", "desktop.ini")


def cohort_name(path: Path) -> str:
    path = path.resolve()
    return path.parent.name if path.stem.casefold() == "labels" else path.stem


def read_cohort(path: Path) -> list[Case]:
    if (path / "labels.csv").is_file():
        path /= "labels.csv"
    if path.suffix.casefold() == ".zip":
        raise ChestrankError(f"{path} is a zip. Unpack it, and give the folder.")
    cases = _class_folders(path) if path.is_dir() else _manifest(path)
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


def _manifest(path: Path) -> list[Case]:
    table, name = read_table(path, required=("image", "label")), cohort_name(path)
    details = (_detail(table, column) for column in _SPELLINGS)
    cases = []
    for row, (image, label, patient, group, source, partition) in enumerate(
        zip(table.filled("image"), table.filled("label"), *details, strict=True)
    ):
        file = path.parent / image.replace("\\", "/")
        if not file.exists():
            cause = f"there is no file {image!r}. Give paths from the table's own folder."
            raise table.error(row, "image", cause)
        if (known := _PARTITIONS.get(partition.casefold())) is None:
            raise table.error(
                row, _column(table, "partition"), f"{partition!r} is not train, validation or test."
            )
        case_id = f"{name} row {table.row_numbers[row]}"
        cases.append(Case(case_id, table.place(row), file, label, patient, group, source, known))
    return cases


def _class_folders(folder: Path) -> list[Case]:
    """The class folders may lie inside folders named train, validation and test."""
    files = {
        file: parts
        for file in sorted(folder.glob("*/**/*"))
        for parts in [file.relative_to(folder).parts]
        if file.is_file()
        and file.name.casefold() not in _DESKTOP_FILES
        and not any(part.startswith(".") for part in parts)
    }
    if not files:
        raise ChestrankError(f"{folder} holds neither a labels.csv nor folders of images.")
    partitioned = any(parts[0].casefold() in _PARTITIONS for parts in files.values())
    cases, name = [], cohort_name(folder)
    for number, (file, parts) in enumerate(files.items(), 1):
        partition = _PARTITIONS.get(parts[0].casefold(), "")
        if partitioned and not (partition and len(parts) > 2):
            raise ChestrankError(f"{file} must lie in a folder such as train/CLASS or test/CLASS.")
        label = parts[1] if partitioned else parts[0]
        cases.append(Case(f"{name} file {number}", str(file), file, label, partition=partition))
    return cases
