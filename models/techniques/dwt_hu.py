"""Wavelet statistics and Hu moments, with an SVM or a small neural network."""

from pathlib import Path

from models.classifier import Classifier
from models.technique import Demand, Lesson, Technique

_CITATION = "Avianty, Wijaya and Bimantoro 2022, doi:10.24843/LKJITI.2022.v13.i02.p06"
_SCALING = "Hu moments are on a signed log scale, and all features are standardised."


def _fit_svm(_: Technique, lesson: Lesson) -> Classifier:
    from models.shallow import fit_svm

    return fit_svm(lesson)


def _fit_ann(_: Technique, lesson: Lesson) -> Classifier:
    from models.shallow import fit_ann

    return fit_ann(lesson)


def load(folder: Path, exclusive: bool) -> Classifier:
    from models.shallow import load_shallow

    return load_shallow(folder, exclusive)


TECHNIQUES = (
    Technique(
        name="dwt-hu-svm",
        title="DWT + Hu moments, SVM",
        citation=_CITATION,
        departures=f"{_SCALING} Kernel, C and gamma are chosen in turn on one validation set.",
        fit=_fit_svm,
        demand=Demand.PLAIN,
        by_default=True,
    ),
    Technique(
        name="dwt-hu-ann",
        title="DWT + Hu moments, ANN",
        citation=_CITATION,
        departures=f"{_SCALING} The paper gives no layers, so they are sized on validation data.",
        fit=_fit_ann,
        demand=Demand.PLAIN,
        by_default=True,
    ),
)
