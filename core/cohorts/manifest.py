"""Reads a cohort from a table of labels, or from a folder of class folders."""

from pathlib import Path

from core.cohorts.cohort import Case
from core.errors import ChestrankError
from core.tables.read import read_table

MOST_CASES = 200_000
_PARTITIONS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_DESKTOP_FILES = ("thumbs.db", "desktop.ini")


def cohort_name(path: Path) -> str:
    path = path.resolve()
    return path.parent.name if path.stem.casefold() == "labels" else path.stem


def read_cohort(path: Path) -> list[Case]:
    if (path / "labels.csv").is_file():
        path /= "labels.csv"
    cases = _class_folders(path) if path.is_dir() else _manifest(path)
    if len(cases) > MOST_CASES:
        raise ChestrankError(f"{path} has {len(cases):,} cases; the limit is {MOST_CASES:,}.")
    return cases


def _manifest(path: Path) -> list[Case]:
    table, name = read_table(path, required=("image", "label")), cohort_name(path)
    details = map(table.text, ("patient", "group", "source", "partition"))
    cases = []
    for row, (image, label, patient, group, source, partition) in enumerate(
        zip(table.filled("image"), table.filled("label"), *details, strict=True)
    ):
        file = path.parent / image.replace("\\", "/")
        if not file.exists():
            cause = f"there is no file {image!r}. Give paths from the table's own folder."
            raise table.error(row, "image", cause)
        if (known := _PARTITIONS.get(partition.casefold())) is None:
            raise table.error(row, "partition", f"{partition!r} is not train, validation or test.")
        case_id = f"{name} row {table.row_numbers[row]}"
        cases.append(Case(case_id, table.place(row), file, label, patient, group, source, known))
    return cases


def _class_folders(folder: Path) -> list[Case]:
    files = [
        (file, parts[0])
        for file in sorted(folder.glob("*/**/*"))
        for parts in [file.relative_to(folder).parts]
        if file.is_file()
        and file.name.casefold() not in _DESKTOP_FILES
        and not any(part.startswith(".") for part in parts)
    ]
    if not files:
        raise ChestrankError(f"{folder} holds neither a labels.csv nor folders of images.")
    name = cohort_name(folder)
    return [
        Case(f"{name} file {number}", str(file), file, label)
        for number, (file, label) in enumerate(files, 1)
    ]
