"""Several classifiers, whose calibrated probabilities are averaged."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from models.classifier import Cam, Classifier, Evidence, Matrix, save_classifier
from models.images import Images
from models.opinion import shares_of_peak

_LEAST_PROBABILITY = 1e-12


def logits_of(probabilities: Matrix, *, exclusive: bool) -> Matrix:
    """The logits that give these probabilities back."""
    inside = probabilities.astype(float).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return np.asarray((np.log if exclusive else logit)(inside))


class Ensemble(Classifier):
    family = "ensemble"
    needs_calibration = False

    def __init__(
        self, members: Sequence[Classifier], temperatures: Sequence[float], exclusive: bool
    ) -> None:
        self.members, self.temperatures, self.exclusive = members, temperatures, exclusive
        self.blank = float(np.mean([member.blank for member in members]))
        self.size_bytes = sum(member.size_bytes for member in members)
        self.settings = "; ".join(member.settings for member in members)

    def _merged(self, logits: Sequence[Matrix]) -> Matrix:
        cooled = np.array([x / t for x, t in zip(logits, self.temperatures, strict=True)], float)
        probabilities = softmax(cooled, -1) if self.exclusive else expit(cooled)
        return logits_of(probabilities.mean(0), exclusive=self.exclusive)

    def logits(self, images: Images) -> Matrix:
        return self._merged([member.logits(images) for member in self.members])

    def evidence(self, image: NDArray[Any], cam: Cam) -> Evidence | None:
        """The mean of the members' maps, each scaled to its own peak."""
        logits, scaled = [], []
        for member in self.members:
            if (own := member.evidence(image, cam)) is None:
                return None
            logits.append(own.logits)
            scaled.append(shares_of_peak(own.maps))
        return Evidence(self._merged(logits), np.mean(scaled, 0))

    def save(self, folder: Path) -> dict[str, Any]:
        for number, member in enumerate(self.members):
            save_classifier(member, folder / f"member-{number}")
        return {"temperatures": self.temperatures, "exclusive": self.exclusive}
