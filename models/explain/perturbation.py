"""Occlusion, LIME and Kernel SHAP: heat maps from a classifier's answers alone.

Captum switches regions on and off, and `_Answers` turns each such choice into an image.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import KernelShap, Lime, Occlusion
from captum.attr._core.lime import get_exp_kernel_similarity_function
from numpy.typing import NDArray
from skimage.segmentation import slic
from torch import Tensor

from models.classifier import Classifier, Matrix, Probabilities
from models.images import HeldImages

# By number of axes: cells along each, and the sliding window's side in cells.
_OCCLUSION_GRIDS = {2: ((14, 14), 3), 3: ((4, 8, 8), 2)}
_SUPERPIXELS, _SAMPLES, _BATCH = 40, 200, 16
_ROUNDING = 1e-6  # Captum fits in single precision; its noise must not be drawn as heat


def blanked(image: NDArray[Any], removed: NDArray[np.bool_], blank: float) -> NDArray[Any]:
    """A copy for each mask. 8-bit films stay 8-bit, so that nothing else about them changes."""
    fill = round(blank) if image.dtype.kind == "u" else blank
    return np.where(removed, image.dtype.type(fill), image)


class _Answers:
    """Every class's probability with only some regions kept. No choice is computed twice."""

    def __init__(
        self,
        classifier: Classifier,
        probabilities: Probabilities,
        image: NDArray[Any],
        regions: NDArray[np.intp],
    ) -> None:
        self.classifier, self.probabilities = classifier, probabilities
        self.image, self.regions = image, regions
        self.known: dict[bytes, Matrix] = {}

    def given(self, kept: Tensor) -> Tensor:
        rows = kept.flatten(1).numpy() == 0
        if new := {row.tobytes(): row for row in rows if row.tobytes() not in self.known}:
            removed = np.stack([row[self.regions] for row in new.values()])
            images = HeldImages(blanked(self.image, removed, self.classifier.blank))
            answers = self.probabilities(self.classifier.logits(images))
            self.known.update(zip(new, answers, strict=True))
        return torch.tensor(np.stack([self.known[row.tobytes()] for row in rows]))


def occlusion(classifier: Classifier, probabilities: Probabilities, image: NDArray[Any]) -> Matrix:
    """At each pixel, the mean fall in probability over the windows that cover it."""
    grid, window = _OCCLUSION_GRIDS[image.ndim]
    along = [np.arange(side) * cells // side for side, cells in zip(image.shape, grid, strict=True)]
    cells = np.asarray(np.ravel_multi_index(np.ix_(*along), grid))
    answers = _Answers(classifier, probabilities, image, cells)
    falls = Occlusion(answers.given).attribute(
        torch.ones(1, *grid), (window,) * image.ndim, perturbations_per_eval=_BATCH
    )
    return np.asarray(falls.flatten(1).numpy()[:, cells])


def superpixels(image_yx: NDArray[Any]) -> NDArray[np.intp]:
    found = slic(image_yx, _SUPERPIXELS, 0.3, sigma=1, start_label=0, channel_axis=None)
    return np.asarray(found, np.intp)


def _surrogate(
    make: Callable[[Callable[[Tensor], Tensor]], Lime],
    classifier: Classifier,
    probabilities: Probabilities,
    image_yx: NDArray[Any],
    seed: int,
) -> Matrix:
    """Each superpixel's coefficient, spread over its pixels."""
    regions = superpixels(image_yx)
    areas = np.bincount(regions.ravel())
    answers, whole = (
        _Answers(classifier, probabilities, image_yx, regions),
        torch.ones(1, len(areas)),
    )

    def coefficients(column: int, answer: float) -> Tensor:
        # Captum fits one class at a time. Under one seed they all ask about the same images.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            fitted: Tensor = make(answers.given).attribute(
                whole, target=column, n_samples=_SAMPLES, perturbations_per_eval=_BATCH
            )
        return fitted * (fitted.abs() > _ROUNDING * abs(answer))

    by_class = [coefficients(*each) for each in enumerate(answers.given(whole)[0].tolist())]
    return np.asarray((torch.cat(by_class).numpy() / areas)[:, regions])


def lime(
    classifier: Classifier, probabilities: Probabilities, image_yx: NDArray[Any], seed: int
) -> Matrix:
    """Ridge regression under a cosine kernel. Captum's default lasso erases small effects."""

    def make(answers: Callable[[Tensor], Tensor]) -> Lime:
        return Lime(answers, SkLearnRidge(), get_exp_kernel_similarity_function("cosine", 0.25))

    return _surrogate(make, classifier, probabilities, image_yx, seed)


def shap(
    classifier: Classifier, probabilities: Probabilities, image_yx: NDArray[Any], seed: int
) -> Matrix:
    return _surrogate(KernelShap, classifier, probabilities, image_yx, seed)
