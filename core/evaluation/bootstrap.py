"""The paired bootstrap: every technique is scored on the same resamples of patients."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from core.decision.graph import components
from core.decision.uncertainty import Resamples
from core.errors import ChestrankError
from core.evaluation.catalogue import default_keys
from core.evaluation.criteria import evaluator
from core.evaluation.indicators import Counts
from core.evaluation.predictions import Predictions

MIN_RESAMPLES, MAX_RESAMPLES = 200, 20_000
_COUNTS_AT_ONCE = 1_500_000


def bootstrap(
    predictions: Predictions,
    beta: float = 1.0,
    criteria: Sequence[str] | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
) -> Resamples:
    """Needs no weights, so one result serves every ranking of these predictions."""
    if not MIN_RESAMPLES <= resamples <= MAX_RESAMPLES or seed < 0:
        raise ChestrankError(
            f"Choose {MIN_RESAMPLES} to {MAX_RESAMPLES:,} resamples, and a seed of 0 or more."
        )
    keys = tuple(criteria or default_keys(predictions.task.kind))
    evaluate = evaluator(predictions, keys, beta)
    units = independent_units(predictions)
    values = [evaluate(counts, 0.0) for counts in resample_counts(units, resamples, seed)]
    return Resamples(predictions.techniques, keys, np.concatenate(values), int(units.max()) + 1)


def independent_units(predictions: Predictions) -> NDArray[np.intp]:
    """A number for each case, shared by cases linked through a patient or a group."""
    links = []
    for names in predictions.patient, predictions.group:
        first: dict[str, int] = {}
        for case, name in enumerate([] if names is None else names.tolist()):
            if name and first.setdefault(name, case) != case:
                links.append((first[name], case))
    return np.unique(components(len(predictions.cases), links), return_inverse=True)[1]


def _draws(count: int, seed: int) -> Iterator[NDArray[np.int64]]:
    """Rows of `count` numbers below it, by scaling 32 random bits each (Lemire 2019).

    `Generator.integers` takes twice as long, to mend a bias of `count` in four billion.
    """
    bits = np.random.PCG64(seed)
    while True:
        rows = bits.random_raw(4 * count).view(np.uint32).astype(np.int64)
        rows *= count
        rows >>= 32
        yield from rows.reshape(-1, count)


def resample_counts(units: NDArray[np.intp], resamples: int, seed: int) -> Iterator[Counts]:
    """Blocks of resamples by cases. Each resample draws as many units as there are."""
    count = int(units.max()) + 1
    block, draws = max(32, _COUNTS_AT_ONCE // len(units)), _draws(count, seed)
    for start in range(0, resamples, block):
        counts = np.empty((min(block, resamples - start), count), dtype=np.float32)
        for row in counts:
            row[:] = np.bincount(next(draws), minlength=count)
        yield counts if count == len(units) else counts.take(units, axis=1)
