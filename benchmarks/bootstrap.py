"""How often the bootstrap's verdict is wrong, on synthetic predictions.

Run `python -m benchmarks.bootstrap contests`, or the same with `hard-cases`.
"""

import argparse
import json
from collections.abc import Callable, Sequence

import numpy as np

from core.evaluation.contest import contest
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
    reports = {"contests": error_rates, "hard-cases": hard_cases}
    parser.add_argument("report", choices=reports)
    print(json.dumps(reports[parser.parse_args().report](), indent=2))
