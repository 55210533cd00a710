"""The bootstrap's speed beside a loop over other libraries, and how often its verdict is wrong.

All predictions here are synthetic. Run `python -m benchmarks.bootstrap speed` (with the `bench`
extra installed) or the same with `contests` or `hard-cases`.
"""

import argparse
import json
import statistics
import time
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from core.decision.matrix import Floats
from core.decision.uncertainty import uncertainty
from core.decision.vikor import vikor, vikor_scores
from core.evaluation.bootstrap import bootstrap, independent_units, resample_counts
from core.evaluation.contest import contest
from core.evaluation.criteria import decision_matrix
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind, build_task

_LABELS = {
    TaskKind.BINARY: ["negative", "positive"],
    TaskKind.MULTI_CLASS: ["a", "b", "c", "d"],
    TaskKind.MULTI_LABEL: [f"finding {number}" for number in range(14)],
    TaskKind.HIERARCHICAL: ["a", "b/a", "b/b/a", "b/b/b", "c/a", "c/b"],
}


def synthetic_predictions(
    kind: TaskKind, accuracies: Sequence[float], cases: int, seed: int, per_patient: int = 1
) -> Predictions:
    """Techniques that err independently of each other. A patient's cases are all alike."""
    random = np.random.default_rng(seed)
    task = build_task(kind, _LABELS[kind], positive="positive" if kind is TaskKind.BINARY else None)
    choices, patients = task.encode(_LABELS[kind]), cases // per_patient
    wrong = random.random((len(accuracies), patients)) >= np.array(accuracies)[:, None]
    shifts = random.integers(1, len(choices), wrong.shape)
    if kind is TaskKind.MULTI_LABEL:
        truth = random.random((patients, len(choices))) < 0.15
        slips = choices[random.integers(len(choices), size=wrong.shape)]
        calls = truth ^ (slips & wrong[..., None])
    else:
        drawn = random.integers(len(choices), size=patients)
        truth, calls = choices[drawn], choices[(drawn + wrong * shifts) % len(choices)]
    patient = np.repeat(np.arange(patients), per_patient)
    names = tuple(f"technique {number}" for number in range(len(accuracies)))
    ids = np.arange(len(patient)).astype(str)
    return Predictions(
        task, ids, names, truth[patient], calls[:, patient], patient=patient.astype(str)
    )


def speed(resamples: int = 1000, techniques: int = 20, cases: int = 5000) -> dict[str, float]:
    """Seconds from predictions to ranked resamples: ours (median of five), and the peer's."""
    accuracies = np.linspace(0.8, 0.9, techniques).tolist()
    sets = {kind: synthetic_predictions(kind, accuracies, cases, seed=0) for kind in TaskKind}
    result = {}
    for kind, predictions in sets.items():
        ranking, seconds = vikor(decision_matrix(predictions)), []
        for _ in range(5):
            start = time.perf_counter()
            uncertainty(ranking, bootstrap(predictions, resamples=resamples))
            seconds.append(time.perf_counter() - start)
        result[f"{kind} seconds"] = statistics.median(seconds)
    binary = sets[TaskKind.BINARY]
    peer_q, result["peer seconds"] = _peer(binary, resamples)
    result["times faster"] = result["peer seconds"] / result["binary seconds"]
    our_q = vikor_scores(bootstrap(binary, resamples=resamples).values, np.full(6, 1 / 6), 0.5)[2]
    result["largest difference in Q"] = float(np.abs(our_q - peer_q).max())
    return result


def _peer(predictions: Predictions, resamples: int) -> tuple[Floats, float]:
    """Q on the same resamples by scikit-learn and pymcdm. Drawing them is not timed."""
    from pymcdm.methods import VIKOR  # type: ignore[import-not-found, import-untyped, unused-ignore]
    from sklearn.metrics import confusion_matrix

    truth, calls = predictions.truth[:, 1].astype(int), predictions.calls[..., 1].astype(int)
    counts = np.vstack(list(resample_counts(independent_units(predictions), resamples, seed=0)))
    draws = [np.repeat(np.arange(len(row)), row) for row in counts.astype(int)]
    q, method, start = [], VIKOR(), time.perf_counter()
    for drawn in draws:
        cells = [confusion_matrix(truth[drawn], own[drawn]).ravel() for own in calls]
        tn, fp, fn, tp = np.array(cells).T
        recall, specificity = tp / (tp + fn), tn / (tn + fp)
        columns = [(tp + tn) / len(drawn), tp / (tp + fp), recall, 2 * tp / (2 * tp + fp + fn)]
        columns += [specificity, (recall + specificity) / 2]
        # pymcdm warns whenever one technique is best on everything.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            q.append(method(np.column_stack(columns), np.full(6, 1 / 6), np.ones(6)))
    return np.array(q), time.perf_counter() - start


def winners(
    kind: TaskKind, accuracies: Sequence[float], cases: int, contests: int, per_patient: int = 1
) -> list[str | None]:
    """The clear winner, if any, of each simulated contest."""
    sets = (synthetic_predictions(kind, accuracies, cases, n, per_patient) for n in range(contests))
    return [contest(predictions).uncertainty.clear_winner for predictions in sets]


def error_rates(contests: int = 1000, cases: int = 2000) -> dict[str, float]:
    """How often equals yield a clear winner, and how often one five points better is named."""
    result = {}
    for kind in TaskKind:
        for count in 2, 5, 20:
            equal = winners(kind, [0.85] * count, cases, contests)
            better = winners(kind, [0.9] + [0.85] * (count - 1), cases, contests)
            result[f"{kind}, {count} equal"] = 1 - equal.count(None) / contests
            result[f"{kind}, best of {count}"] = better.count("technique 0") / contests
    return result


def hard_cases(contests: int = 1000) -> dict[str, float]:
    """The same for binary tasks with few patients, and with techniques that err more often."""
    result = {}
    for patients in 30, 100, 300:
        equal = winners(TaskKind.BINARY, [0.85] * 2, 3 * patients, contests, per_patient=3)
        result[f"2 equal, {patients} patients"] = 1 - equal.count(None) / contests
    for count in 2, 5, 20:
        better = winners(TaskKind.BINARY, [0.75] + [0.7] * (count - 1), 2000, contests)
        result[f"75% against 70%, best of {count}"] = better.count("technique 0") / contests
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    reports: dict[str, Callable[[], dict[str, float]]]
    reports = {"speed": speed, "contests": error_rates, "hard-cases": hard_cases}
    parser.add_argument("report", choices=reports)
    print(json.dumps(reports[parser.parse_args().report](), indent=2))
