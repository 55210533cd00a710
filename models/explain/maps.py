"""Heat maps of any classifier, by any method that applies to it."""

from typing import Any

from numpy.typing import NDArray

from models.classifier import Classifier, Matrix, Probabilities
from models.explain.methods import Method
from models.gradcam import grad_cam, grad_cam_plus_plus

CAMS = {Method.GRAD_CAM: grad_cam, Method.GRAD_CAM_PLUS_PLUS: grad_cam_plus_plus}


def explain(
    classifier: Classifier,
    image: NDArray[Any],
    method: Method,
    probabilities: Probabilities,
    seed: int,
) -> Matrix | None:
    """The evidence for each logit column: a map of the image's shape, never negative.

    `image` is what the classifier sees. None for a gradient method on a classifier without
    gradients, and for LIME and SHAP on a volume, which has too many parts to sample.
    """
    if method in CAMS:
        evidence = classifier.evidence(image, CAMS[method])
        return evidence.maps if evidence else None
    from models.explain.perturbation import lime, occlusion, shap

    if method is Method.OCCLUSION:
        return occlusion(classifier, probabilities, image).clip(0)
    if image.ndim > 2:
        return None
    sampler = lime if method is Method.LIME else shap
    return sampler(classifier, probabilities, image, seed).clip(0)
