"""An SVM and a small neural network over ready-made features, each tuned on validation data."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from models.technique import Examples, Fitted, Lesson, Matrix

# The paper's values. The search starts from the first of each.
_SVM_GRID: dict[str, Sequence[Any]] = {
    "kernel": ("rbf", "linear", "poly", "sigmoid"),
    "C": (10, 0.1, 1, 100, 1000),
    "gamma": (0.1, 1, 0.01, 0.001, 0.0001),
}
_ANN_GRID = {"hidden_layer_sizes": ((16,), (64,), (64, 32), (128, 64))}
# A setting that cannot converge is cut short, and then loses on validation data.
_SVM_ITERATIONS_PER_CASE = 100


def _search(
    make: Callable[..., Any], grid: Mapping[str, Sequence[Any]], lesson: Lesson
) -> tuple[Pipeline, str]:
    """One setting at a time, each keeping the best of those before it, as in the paper."""

    def answers(examples: Examples) -> NDArray[Any]:
        return examples.targets.argmax(1) if lesson.exclusive else examples.targets

    @cache
    def trial(**settings: Any) -> tuple[float, Pipeline]:
        model = make_pipeline(StandardScaler(), make(**settings))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(lesson.train.features, answers(lesson.train))
        calls = model.predict(lesson.validation.features)
        return f1_score(answers(lesson.validation), calls, average="micro", zero_division=0), model

    best = {name: values[0] for name, values in grid.items()}
    for name, values in grid.items():
        best = max((best | {name: value} for value in values), key=lambda s: trial(**s)[0])
    return trial(**best)[1], ", ".join(f"{name} {value}" for name, value in best.items())


def fit_svm(lesson: Lesson) -> Fitted:
    def make(**settings: Any) -> Any:
        limit = _SVM_ITERATIONS_PER_CASE * len(lesson.train.targets)
        if lesson.exclusive:
            return SVC(max_iter=limit, **settings)
        return OneVsRestClassifier(SVC(max_iter=limit, class_weight="balanced", **settings))

    model, settings = _search(make, _SVM_GRID, lesson)

    def logits(features: Matrix) -> Matrix:
        margins: Matrix = model.decision_function(features)
        return np.stack([-margins, margins], 1) if margins.ndim == 1 else margins

    machines = [model[-1]] if lesson.exclusive else model[-1].estimators_
    size = sum(each.support_vectors_.size + each.dual_coef_.size for each in machines)
    return Fitted(logits, settings, size)


def fit_ann(lesson: Lesson) -> Fitted:
    def make(**settings: Any) -> MLPClassifier:
        return MLPClassifier(alpha=0.1, max_iter=300, random_state=lesson.seed, **settings)

    model, settings = _search(make, _ANN_GRID, lesson)

    def logits(features: Matrix) -> Matrix:
        probabilities = model.predict_proba(features).clip(1e-12, 1 - 1e-12)
        result: Matrix = (np.log if lesson.exclusive else logit)(probabilities)
        return result

    size = sum(array.size for array in (*model[-1].coefs_, *model[-1].intercepts_))
    return Fitted(logits, settings, size)
