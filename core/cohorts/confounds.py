"""Whether the label can be told with no sight of the lungs: from source, size or frame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.cohorts.baseline import (
    Scores,
    chance,
    headline,
    label_aucs,
    likeliest,
    measure_name,
    once,
    written,
)
from core.cohorts.findings import Check, Finding
from core.cohorts.folds import Groups, Partitions, Truth, deal
from core.cohorts.looks import Look
from core.evaluation.task import Task, TaskKind

LEAST_GROUPS = 30  # with fewer, even a perfect giveaway may not reach significance
_FALSE_ALARM_RATE = 0.01  # over all three checks and all labels
_LEAST_AUC = 0.6
_FOLDS, _TREES, _MOST_LEARNT, _MOST_SOURCES = 5, 60, 4000, 100
Clues = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Guesser:
    """Extremely randomised trees, which guess the labels from clues that should say nothing."""

    task: Task
    truth: Truth
    groups: Groups
    seed: int

    def guess(self, clues: Clues, learnt: Truth, asked: Truth) -> Scores:
        from sklearn.ensemble import ExtraTreesRegressor

        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(learnt))[:_MOST_LEARNT]
        trees = ExtraTreesRegressor(
            _TREES, min_samples_leaf=2, max_features="sqrt", random_state=self.seed
        )
        trees.fit(clues[rows], self.truth[rows].squeeze())
        return np.asarray(trees.predict(clues[asked])).reshape(asked.sum(), -1)

    def cross_validated(self, clues: Clues) -> Scores:
        fold = deal(self.truth, self.groups, [1] * _FOLDS, self.seed)
        scores = np.empty(self.truth.shape)
        for asked in (fold == number for number in np.unique(fold)):
            scores[asked] = self.guess(clues, ~asked, asked)
        return scores

    def score(self, scores: Scores, rows: Truth | slice) -> float:
        truth = self.truth[rows]
        return float(headline(self.task.kind, truth, likeliest(scores), scores, once(truth))[0])

    def reference(
        self, clues: Clues, splits: Sequence[Partitions], partition: str
    ) -> dict[str, Any] | None:
        """Its score on the very cases that the techniques are ranked on, taught as they are."""
        scores, asked = np.zeros(self.truth.shape), np.array(splits) == partition
        for split, own in zip(splits, asked, strict=True):
            scores[own] = self.guess(clues, split == "train", own)
        rows, kind = np.asarray(asked.any(0)), self.task.kind
        if np.isnan(score := self.score(scores[rows], rows)):
            return None
        return {
            "measure": measure_name(kind),
            "score": score,
            "chance": chance(kind, self.truth[rows]),
        }

    def p_values(self, scores: Scores) -> Scores:
        """For each label, a rank test in which a group counts once, however many cases it has.

        Folds learn from each other's cases, which can double the variance of such a statistic.
        """
        from scipy.stats import norm, rankdata

        weights = 1 / np.bincount(self.groups)[self.groups]
        ranks, truth = (
            values - np.average(values, 0, weights)
            for values in (rankdata(scores, axis=0), self.truth)
        )
        sums = np.array([np.bincount(self.groups, weights * each) for each in (ranks * truth).T])
        return np.asarray(norm.sf(sums.sum(1) / np.sqrt(2 * (sums**2).sum(1) + 1e-12)))


def frames(looks: Sequence[Look]) -> Clues:
    return np.array([look.frame for look in looks])


def _sizes(looks: Sequence[Look]) -> Clues:
    shapes = np.array([look.shape_zyx for look in looks])
    aspects = shapes[:, 1] / shapes[:, 2]
    return np.column_stack([shapes, aspects])


def _sources(sources: Sequence[str]) -> Clues:
    commonest = [source for source, _ in Counter(sources).most_common(_MOST_SOURCES)]
    return np.asarray(np.array(sources)[:, None] == commonest)


def confounds(guesser: Guesser, looks: Sequence[Look], sources: Sequence[str]) -> Iterator[Finding]:
    task, truth = guesser.task, guesser.truth
    size = "size and slice count" if looks[0].shape_zyx[0] > 1 else "width and height"
    checks = (
        (Check.SOURCE_CONFOUND, _sources(sources), "From its source alone",
         "A model may learn the hospital, not the disease. Take every class from every source."),
        (Check.SIZE_CONFOUND, _sizes(looks), f"From its {size} alone",
         "The classes were scanned or exported differently, and resizing leaves traces of that."),
        (Check.SHORTCUT, frames(looks), "From the outer tenth of the image alone",
         "Markers, borders or the patient's build can earn that much without reading the lungs."),
    )  # fmt: skip
    tests = len(checks) * (
        1 if truth.shape[1] == 2 and task.kind is not TaskKind.MULTI_LABEL else truth.shape[1]
    )
    for check, clues, opening, meaning in checks:
        if (clues == clues[0]).all():
            continue
        scores = guesser.cross_validated(clues)
        aucs, p_values = label_aucs(truth, scores, once(truth))[0], guesser.p_values(scores) * tests
        if (told := (p_values < _FALSE_ALARM_RATE) & (aucs >= _LEAST_AUC)).any():
            best, name = int(np.where(told, aucs, 0).argmax()), measure_name(task.kind)
            if task.positive:
                best = task.position(task.positive)
            overall, least = guesser.score(scores, slice(None)), chance(task.kind, truth)
            yield Finding(
                check,
                "warns",
                f"{opening}, a simple model picks out {task.labels[best]} in unseen patients with "
                f"ROC AUC {aucs[best]:.2f}. Over all labels its {name} is "
                f"{written(task.kind, overall)}, against {written(task.kind, least)} by chance. "
                f"{meaning}",
            )
