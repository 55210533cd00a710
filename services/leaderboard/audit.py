"""What the cohort's audit means for a ranking made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from core.cohorts.baseline import Scores, comparable_calls, headline, measure_name, once, written
from core.cohorts.findings import TITLES
from core.evaluation.bootstrap import MIN_RESAMPLES, independent_units, resample_counts
from core.evaluation.predictions import Predictions
from services.leaderboard.standing import SEED, Standing
from services.sections import Cell, Figure, Section

NOT_AUDITED = (
    "Not audited: these results came without their images, so leaks and shortcuts went unchecked."
)
FRAME_NOTE = (
    "The dashed line is a simple model that sees only the outer tenth of each image, trained and "
    "tested on the same cases. A technique that does not beat it may not be reading the lungs."
)
_RESAMPLES = 2 * MIN_RESAMPLES


@dataclass(frozen=True)
class AgainstFrame:
    """The techniques in the ranking's order, with 95% intervals."""

    measure: str
    frame: float
    scores: Scores
    bounds: Scores


@lru_cache(maxsize=16)
def _scored(predictions: Predictions) -> Scores:
    """For each technique its score, and the two ends of its interval."""
    assert predictions.scores is not None
    kind, truth = predictions.task.kind, predictions.truth
    calls = comparable_calls(predictions.task, predictions.calls, predictions.scores)
    draws = [once(truth), *resample_counts(independent_units(predictions), _RESAMPLES, SEED)]
    scores = np.array(
        [
            np.concatenate([headline(kind, truth, *own, counts) for counts in draws])
            for own in zip(calls, predictions.scores, strict=True)
        ]
    )
    return np.asarray(np.c_[scores[:, 0], np.nanpercentile(scores[:, 1:], (2.5, 97.5), 1).T])


def against_frame(standing: Standing) -> AgainstFrame | None:
    audit, predictions = standing.benchmark.audit, standing.benchmark.predictions
    if not (audit and predictions and (frame := audit["frame_only"])):
        return None
    scored = _scored(predictions)[[predictions.position(name) for name in standing.order]]
    measure = measure_name(predictions.task.kind)
    return AgainstFrame(measure, frame["score"], scored[:, 0], scored[:, 1:])


def audit_summary(standing: Standing) -> str:
    audit, kind = standing.benchmark.audit, standing.benchmark.kind
    if audit is None:
        return NOT_AUDITED
    titles = dict.fromkeys(TITLES[finding["check"]].lower() for finding in audit["findings"])
    summary = f"The audit warns: {'; '.join(titles)}." if titles else "The audit found no fault."
    if found := against_frame(standing):
        summary += (
            f" The frame of the image alone scores {written(kind, found.frame)} ({found.measure}), "
            f"and {standing.order[0]} {written(kind, found.scores[0])}."
        )
    return summary


def findings_section(audit: Mapping[str, Any]) -> Section:
    rows = [
        [
            TITLES[each["check"]] + " (blocks a run)" * (each["severity"] == "blocks"),
            each["message"],
        ]
        for each in audit["findings"]
    ]
    clean = "" if rows else "No leak, copy, confound or shortcut was found."
    return Section("Findings", ["Check", "What was found"], rows, clean, " ".join(audit["notes"]))


def frame_section(standing: Standing) -> Section:
    title, kind = "Against the frame alone", standing.benchmark.kind
    if (found := against_frame(standing)) is None:
        return Section(title, [], [])

    def bar(score: float) -> Figure:
        return Figure(score, written(kind, score), bar=(0, score), mark=found.frame)

    rows: list[list[Cell]] = [
        [name, bar(score), " to ".join(written(kind, end) for end in ends)]
        for name, score, ends in zip(
            standing.order, found.scores.tolist(), found.bounds, strict=True
        )
    ]
    rows.append(["The frame alone", bar(found.frame), None])
    return Section(
        title, ["Technique", f"Test {found.measure}", "95% interval"], rows, note=FRAME_NOTE
    )
