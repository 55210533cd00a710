"""The CT model's measures, as table rows. Intervals resample patients, never slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from core.evaluation.bootstrap import resample_counts
from models.ct.lungs import lung_masks, resized
from models.ct.pool import Example
from models.ct.verdict import LABELS
from models.opinion import Opinion

Floats = NDArray[np.float64]
_RESAMPLES = 2000


@dataclass(frozen=True)
class Outcome:
    """What is kept of an opinion, since thousands of heat maps would fill the memory."""

    example: Example
    score: float | None  # of COVID-19; None where it was refused
    calls: tuple[str, ...]
    heat_in_lesions: tuple[float, float, float] | None
    """The share of the heat, of the scored lung and of the scored slices that lesions hold."""

    @classmethod
    def of(cls, example: Example, opinion: Opinion) -> Self:
        score = opinion.scores.get(LABELS[0])
        return cls(example, score, opinion.calls, _heat_in_lesions(example, opinion))

    @property
    def truth(self) -> str:
        return LABELS[not self.example.is_covid]


def _heat_in_lesions(example: Example, opinion: Opinion) -> tuple[float, float, float] | None:
    if example.lesions_zyx is None or not opinion.is_chest:
        return None
    scored = np.array([each is not None for each in opinion.curve])
    lungs = lung_masks(example.scan.pixels_zyx) if example.lungs_zyx is None else example.lungs_zyx
    lesions, lungs = example.lesions_zyx[scored], lungs[scored]
    heat = np.array([resized(plane, lesions.shape[1:]) for plane in opinion.heat_czyx[0, scored]])
    in_lung = lesions.sum() / (lungs | lesions).sum()
    return heat[lesions].sum() / max(heat.sum(), 1), in_lung, lesions.mean()


def _weights(outcomes: Sequence[Outcome]) -> Floats:
    """A row of ones, then a row for each resample."""
    patients = np.unique([each.example.patient for each in outcomes], return_inverse=True)[1]
    return np.vstack([np.ones(len(patients)), *resample_counts(patients, _RESAMPLES, 0)])


def _ratio(above: Floats, below: Floats, style: str) -> str:
    if not below[0]:
        return "–"
    estimate, *resampled = above[below > 0] / below[below > 0]
    low, high = np.percentile(resampled, (2.5, 97.5))
    return f"{estimate:{style}} ({low:{style}} to {high:{style}})"


def patients_in(outcomes: Sequence[Outcome]) -> int:
    return len({each.example.patient for each in outcomes})


def score_row(outcomes: Sequence[Outcome]) -> dict[str, object]:
    scored = [each for each in outcomes if each.score is not None]
    weights, scores = _weights(scored), np.array([each.score for each in scored])
    covid = np.array([each.example.is_covid for each in scored])
    called = np.array([bool(each.calls) for each in scored])
    right = (scores >= 0.5) == covid
    leads = scores[covid, None] - scores[~covid]
    wins = np.heaviside(leads, 0.5)
    ill, others = weights[:, covid], weights[:, ~covid]
    return {
        "Patients": patients_in(outcomes),
        "Scored": f"{len(scored)} of {len(outcomes)}",
        "ROC AUC": _ratio((ill @ wins * others).sum(1), ill.sum(1) * others.sum(1), ".2f"),
        "Right, with a call forced": _ratio(weights @ right, weights.sum(1), ".0%"),
        "Calls": called.sum(),
        "Calls right": _ratio(weights @ (right & called), weights @ called, ".0%"),
    }


def call_row(outcomes: Sequence[Outcome]) -> dict[str, object]:
    return {
        "Patients": patients_in(outcomes),
        **{label: sum(label in each.calls for each in outcomes) for label in LABELS},
        "Unsure": sum(each.score is not None and not each.calls for each in outcomes),
        "Refused": sum(each.score is None for each in outcomes),
    }


def heat_row(outcomes: Sequence[Outcome]) -> dict[str, object]:
    masked = [each for each in outcomes if each.heat_in_lesions]
    weights = _weights(masked)
    heat, lung, picture = np.array([each.heat_in_lesions for each in masked]).T @ weights.T
    return {
        "Scored": len(masked),
        "Patients": patients_in(masked),
        "Heat in lesions": _ratio(heat, weights.sum(1), ".0%"),
        "Chance, within the lungs": f"{lung[0] / len(masked):.1%}",
        "Chance, over the slice": f"{picture[0] / len(masked):.1%}",
        "Times chance within the lungs": _ratio(heat, lung, ".1f"),
    }
