"""Which cases must stay together: those of one patient or group, and copies of one image."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.cohorts.cohort import Case
from core.cohorts.folds import Groups
from core.cohorts.likeness import likeness
from core.cohorts.lookalikes import candidates
from core.cohorts.looks import Look
from core.decision.graph import components
from core.imaging.threads import side_by_side

Pair = tuple[int, int]

# Films of different patients reach about 0.8, and most copies 0.98.
_LEAST_LIKENESS = 0.9
_LEAST_WITHIN_A_PATIENT = 0.95
_PAIRS_AT_ONCE = 128


class Copy(NamedTuple):
    first: int
    second: int
    likeness: float
    exact: bool


def sharing(keys: Iterable[tuple[int, Hashable]]) -> list[Pair]:
    first: dict[Hashable, int] = {}
    return [(first[key], row) for row, key in keys if key and first.setdefault(key, row) != row]


def numbered(count: int, pairs: Iterable[Pair]) -> Groups:
    """A number for each case, shared by those linked directly or through others."""
    return np.unique(components(count, pairs), return_inverse=True)[1]


def namesakes(cases: Sequence[Case], looks: Sequence[Look]) -> list[Pair]:
    """Cases that share a patient, in the table or in the header, or a group."""
    patients = [
        (row, patient)
        for row, (case, look) in enumerate(zip(cases, looks, strict=True))
        for patient in (case.patient, look.patient)
    ]
    return sharing(patients) + sharing(enumerate(case.group for case in cases))


def find_copies(looks: Sequence[Look], patients: Groups, are_slices: bool) -> list[Copy]:
    """Exact copies, then near ones, the most alike first.

    One patient's films resemble each other, and neighbouring CT slices even more. So within a
    patient a film must be more alike to count, and a slice identical.
    """
    exact = sharing(enumerate(look.digest for look in looks))
    rows = np.delete(np.arange(len(looks)), [second for _, second in exact])
    thumbnails = np.array([looks[row].thumbnail for row in rows.tolist()])
    fixed, moving, warps = candidates(thumbnails)
    within = np.inf if are_slices else _LEAST_WITHIN_A_PATIENT
    least = np.where(patients[rows[fixed]] == patients[rows[moving]], within, _LEAST_LIKENESS)
    open_pairs = np.flatnonzero(np.isfinite(least))
    scores = np.zeros(len(least))

    def compare(start: int) -> None:
        some = open_pairs[start : start + _PAIRS_AT_ONCE]
        scores[some] = likeness(thumbnails[fixed[some]], thumbnails[moving[some]], warps[some])

    side_by_side(compare, range(0, len(open_pairs), _PAIRS_AT_ONCE))
    near: dict[Pair, float] = {}
    for index in np.flatnonzero(scores >= least):
        first, second = sorted(rows[[fixed[index], moving[index]]].tolist())
        near[first, second] = max(float(scores[index]), near.get((first, second), 0))
    closest_first = sorted(near, key=near.__getitem__, reverse=True)
    return [Copy(*pair, 1.0, True) for pair in exact] + [
        Copy(*pair, near[pair], False) for pair in closest_first
    ]


def sets_of(groups: Groups) -> list[NDArray[np.intp]]:
    """The rows of each group that has several."""
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    rows = rows[groups[rows].argsort(kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1) if len(rows) else []
