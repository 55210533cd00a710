"""The checks on what links cases: patients, copies, and the labels of copies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.cohorts.cohort import Case
from core.cohorts.findings import Check, Finding, counted, named
from core.cohorts.folds import Groups, Truth
from core.cohorts.links import Copy, Pair, numbered, sets_of


@dataclass(frozen=True, eq=False)
class Links:
    """`given` is each case's partition as the user fixed it: blank for none, or `outside`."""

    cases: Sequence[Case]
    given: NDArray[np.str_]
    namesakes: Sequence[Pair]
    copies: Sequence[Copy]

    @cached_property
    def patients(self) -> Groups:
        return numbered(len(self.cases), self.namesakes)

    @cached_property
    def images(self) -> Groups:
        return numbered(len(self.cases), (copy[:2] for copy in self.copies))

    @cached_property
    def groups(self) -> Groups:
        return numbered(len(self.cases), [*self.namesakes, *(copy[:2] for copy in self.copies)])

    @cached_property
    def dropped(self) -> NDArray[np.bool_]:
        """The cases that would let a model meet an outside patient in training."""
        outside = self.given == "outside"
        return np.asarray(~outside & np.isin(self.groups, self.groups[outside]))

    def crossings(self, groups: Groups) -> list[list[int]]:
        """For each group that lies in several given partitions, a case from each."""
        firsts: dict[int, dict[str, int]] = defaultdict(dict)
        for row in np.flatnonzero(~np.isin(self.given, ("", "outside"))).tolist():
            firsts[groups[row]].setdefault(self.given[row], row)
        return [list(rows.values()) for _, rows in sorted(firsts.items()) if len(rows) > 1]


def _blocking(links: Links, check: Check, crossings: list[list[int]], noun: str) -> Finding:
    first, second = (f"{links.cases[row].id} ({links.given[row]})" for row in crossings[0][:2])
    message = (
        f"The given partitions put {counted(len(crossings), noun)} on both sides, such as {first} "
        f"and {second}. Put each in one partition, or remove the partitions to have them drawn."
    )
    return Finding(check, "blocks", message, named(links.cases, crossings))


def leaks(links: Links) -> Iterator[Finding]:
    patients, images = links.crossings(links.patients), links.crossings(links.images)
    if images:
        yield _blocking(links, Check.DUPLICATE, images, "image")
    # A chain of patients and copies can cross where no single link does.
    if crossing := patients or ([] if images else links.crossings(links.groups)):
        yield _blocking(links, Check.PATIENT_LEAK, crossing, "patient")
    if links.dropped.any():
        shared = [rows for rows in sets_of(links.groups) if links.dropped[rows].any()]
        yield Finding(
            Check.PATIENT_LEAK,
            "warns",
            f"The outside test shares {counted(len(shared), 'patient')} with the cohort, by id or "
            "by a copied image. Repaired: the cohort loses "
            f"{counted(int(links.dropped.sum()), 'case')}, and the outside test is whole.",
            named(links.cases, shared),
        )


def duplicates(links: Links, truth: Truth) -> Iterator[Finding]:
    if not (sets := sets_of(links.images)):
        return
    exact, extra = sum(copy.exact for copy in links.copies), sum(len(rows) - 1 for rows in sets)
    unlinked = sum(len(set(links.patients[rows])) > 1 for rows in sets)
    first, second = (links.cases[row].id for row in links.copies[0][:2])
    if not links.crossings(links.images):
        repair = "Repaired: copies are kept in one partition"
        yield Finding(
            Check.DUPLICATE,
            "warns",
            f"{counted(len(sets), 'image')} found more than once, such as {first} and {second}. "
            f"Exact repeats: {exact:,}. Near repeats: {extra - exact:,}. "
            + (
                f"{repair}, which patient and group alone would have missed for {unlinked:,}."
                if unlinked
                else "Their patient or group already keeps them in one partition."
            ),
            named(links.cases, sets),
        )
    if disputed := [rows for rows in sets if (truth[rows] != truth[rows[0]]).any()]:
        labels = {links.cases[row].label: links.cases[row].id for row in disputed[0]}
        example = " and ".join(f"{case} is {label}" for label, case in list(labels.items())[:2])
        yield Finding(
            Check.CONFLICTING_LABELS,
            "warns",
            f"The copies of {counted(len(disputed), 'image')} carry different labels: {example}. "
            "No model can be right on both. Correct the labels.",
            named(links.cases, disputed),
        )
