"""The ways to weigh and to merge. Apart from the arithmetic, so that listing them loads nothing."""

from enum import StrEnum


class Method(StrEnum):
    COLUMN_MEAN = "column-mean"
    EIGENVECTOR = "eigenvector"
    GEOMETRIC_MEAN = "geometric-mean"


class Merge(StrEnum):
    """The cell-wise geometric mean of the experts' tables, or the mean of their weights."""

    JUDGEMENTS = "judgements"
    WEIGHTS = "weights"
