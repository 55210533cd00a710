"""Tells folders that are classes from folders that are patients, whose names must not be stored."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from core.cohorts.trees import Tree
from core.imaging.found import setting_aside
from core.imaging.sources import kind_of

if TYPE_CHECKING:
    from core.imaging.dicom.frames import Frame

MANY_FOLDERS = 5
_MOST_CLASSES, _HEADERS_SAMPLED = 30, 5
_NUMBERED = re.compile(r"\d{3}|(patient|subject|person|case|\bpat|\bp)[\W_]*\d", re.IGNORECASE)
# Whole words where a surname could hold them.
_CLINICAL = re.compile(
    r"covid(-?19)?|pneumo[a-z]*|tubercul[a-z]*|^0$|(class|grade|stage|type|rads)[\W_]*\d|(?<![a-z])("
    r"(ab)?normal|healthy|ill|well|sick|control|positive|negative|other|findings?|diseased?|"
    r"mild|moderate|severe|critical|classic|probable|indeterminate|a?typical|benign|malignant|"
    r"viral|virus|bacteria|bacterial|fungal|lipoid|aspiration|infection|sars|mers|ards|copd|tb|"
    r"influenza|varicella|herpes|klebsiella|legionella|mycoplasma|nocardia|[a-z]+coccus|"
    r"opacity|effusion|nodules?|mass|o?edema|emphysema|hernia|fracture|cardiomegaly|pleural|"
    r"consolidation|infiltrat[a-z]+|cancer|tumou?r|[a-z]*carcinoma|[a-z]{3,}(osis|itis|ectasis)"
    r")(?![a-z])",
    re.IGNORECASE,
)


def is_clinical(name: str) -> bool:
    return bool(_CLINICAL.fullmatch(name))


def sampled_frames(tree: Tree, names: Sequence[str]) -> tuple[list[Frame], int]:
    """The DICOM images among a few files from all over a folder, and how many files those were."""
    from core.imaging.dicom.frames import read_frames

    sampled, frames = names[:: max(len(names) // _HEADERS_SAMPLED, 1)], []
    for source in map(tree.source, sampled):
        with setting_aside(source.name, []), source.open() as stream:
            frames += read_frames(source, stream)[:1] if kind_of(stream) == "dicom" else []
    return frames, len(sampled)


def _sole_patient(tree: Tree, names: Sequence[str]) -> str:
    """Blank unless several headers agree."""
    from core.imaging.dicom.elements import text

    ids = [text(frame.header.dataset, "PatientID") for frame in sampled_frames(tree, names)[0]]
    return ids[0] if len(ids) > 1 and len(set(ids)) == 1 else ""


def look_like_patients(tree: Tree, folders: Mapping[str, Sequence[str]], *, doubted: bool) -> bool:
    """`folders` are siblings, with their files. Those that stand where patients often do are
    `doubted`: they pass, as many folders do, only if their names hold clinical words."""
    count = len(folders)
    if count > _MOST_CLASSES or sum(bool(_NUMBERED.search(name)) for name in folders) > count / 2:
        return True
    words = {word[0].casefold() for name in folders for word in _CLINICAL.finditer(name)}
    if len(words) >= count / 3:
        return False
    if doubted or count >= MANY_FOLDERS:
        return True
    return len({_sole_patient(tree, names) for names in folders.values()} - {""}) == count
