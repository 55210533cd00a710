"""A titled table, written once and shown on screen, in the report and in the workbook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.evaluation.catalogue import criterion_name


@dataclass(frozen=True)
class Figure:
    """A number with how to show it. `bar` runs between two shares of its cell's width."""

    value: float | str
    text: str
    under: str = ""
    bar: tuple[float, float] | None = None


Cell = str | int | float | Figure | None


@dataclass(frozen=True)
class Section:
    """`finding` is the answer in a sentence, and `note` says how to read the table."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    finding: str = ""
    note: str = ""


def share(value: float, full: float = 1.0) -> Figure:
    """A percentage whose bar is whole at `full`. Near certainty is not rounded to certainty."""
    text = "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 - 1e-9 else f"{value:.0%}"
    return Figure(float(value), text, bar=(0, value / full))


def weights_section(title: str, weights: Mapping[str, float], note: str = "") -> Section:
    heaviest = sorted(weights.items(), key=lambda item: -round(item[1], 9))
    rows: list[list[Cell]] = [
        [criterion_name(key), share(weight, heaviest[0][1])] for key, weight in heaviest
    ]
    return Section(title, ["Criterion", "Weight"], rows, note=note)
