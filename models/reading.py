"""One model's reading of one scan, and its heat maps. Loads no torch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.decision.verdict import percent as share_as_percent
from core.errors import ChestrankError
from models.explain.methods import Method
from models.opinion import LEAST_PROBABILITY_FOR_A_CALL

UNSURE = f"The model is unsure: no class reaches {LEAST_PROBABILITY_FOR_A_CALL:.0%}."


@dataclass(frozen=True)
class Heat:
    """Each label's map spans the whole scan, on a grid of its own, with its peak at 255."""

    method: Method
    labels: tuple[str, ...]
    maps_czyx: NDArray[np.uint8]

    def of(self, label: str) -> NDArray[np.uint8]:
        if label not in self.labels:
            raise ChestrankError("This reading has no such heat map.")
        return np.asarray(self.maps_czyx[self.labels.index(label)])


@dataclass(frozen=True)
class Reading:
    """With no call, `reason` says why. An input that the model was not made for has no scores."""

    model: str
    scores: dict[str, float] = field(default_factory=dict)
    call: str | None = None
    """As a cohort would write it: findings are joined by |, and none is `No Finding`."""
    reason: str | None = None
    curves: dict[str, list[float | None]] = field(default_factory=dict)
    """A label's probability on each slice of a volume. A slice that was not scored has None."""
    methods: tuple[Method, ...] = ()
    """Those that can explain it, the default first."""
    heat: Heat | None = None
    """Grad-CAM, which costs little and so comes with the scores."""

    @property
    def called(self) -> list[str]:
        return [label for label in (self.call or "").split("|") if label in self.scores]

    @property
    def headline(self) -> str:
        return self.call.replace("|", ", ") if self.call else "No call"

    @property
    def ranked(self) -> list[str]:
        """What was called, then the rest, each with the likeliest first."""
        return sorted(self.scores, key=lambda x: (x not in self.called, -self.scores[x]))


def percent(probability: float) -> str:
    """A count can be all or nothing, but a model is never certain."""
    return share_as_percent(min(max(probability, 0.001), 0.999))
