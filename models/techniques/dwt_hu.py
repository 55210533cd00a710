"""Wavelet statistics and Hu moments, with an SVM or a small neural network."""

from models.film import Films
from models.technique import Advance, Fitted, Lesson, Matrix, Technique

_CITATION = "Avianty, Wijaya and Bimantoro 2022, doi:10.24843/LKJITI.2022.v13.i02.p06"
_SCALING = "Hu moments are on a signed log scale, and all features are standardised."


def _features(films: Films, advance: Advance) -> Matrix:
    from models.dwt_hu import dwt_hu_features

    return dwt_hu_features(films, advance)


def _fit_svm(lesson: Lesson) -> Fitted:
    from models.shallow import fit_svm

    return fit_svm(lesson)


def _fit_ann(lesson: Lesson) -> Fitted:
    from models.shallow import fit_ann

    return fit_ann(lesson)


TECHNIQUES = (
    Technique(
        name="dwt-hu-svm",
        title="DWT + Hu moments, SVM",
        citation=_CITATION,
        departures=f"{_SCALING} Kernel, C and gamma are chosen in turn on one validation set.",
        features=_features,
        fit=_fit_svm,
    ),
    Technique(
        name="dwt-hu-ann",
        title="DWT + Hu moments, ANN",
        citation=_CITATION,
        departures=f"{_SCALING} The paper gives no layers, so they are sized on validation data.",
        features=_features,
        fit=_fit_ann,
    ),
)
