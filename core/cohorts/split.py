"""Splits a cohort so that no patient, group or copy of an image crosses partitions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from core.cohorts.cohort import Case
from core.errors import ChestrankError
from core.evaluation.task import label_key

SHARES = {"train": 0.7, "validation": 0.1, "test": 0.2}


@dataclass(frozen=True)
class Cohort:
    """`groups` numbers the sets of cases that must stay together."""

    cases: tuple[Case, ...]
    groups: tuple[int, ...]
    partitions: tuple[str, ...]

    def __post_init__(self) -> None:
        first: dict[int, int] = {}
        for index, group in enumerate(self.groups):
            other = first.setdefault(group, index)
            if self.partitions[other] != self.partitions[index]:
                raise ChestrankError(
                    f"{self.cases[other].place} is in {self.partitions[other]} and "
                    f"{self.cases[index].place} in {self.partitions[index]}, but they are linked "
                    "by a patient, a group or an image. Put them in one partition."
                )
        for partition in SHARES:
            if partition not in self.partitions:
                raise ChestrankError(
                    f"The cohort's {len(first)} patient groups leave none for the {partition} "
                    "partition. Add patients: about ten a label is the least that can be split."
                )


def join_groups(cases: Sequence[Case], image_hashes: Sequence[Hashable]) -> list[int]:
    sets = DisjointSet(range(len(cases)))
    first: dict[Hashable, int] = {}
    for index, (case, image) in enumerate(zip(cases, image_hashes, strict=True)):
        for link in enumerate((label_key(case.patient), label_key(case.group), image)):
            if link[1] != "":
                sets.merge(index, first.setdefault(link, index))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(sets[index], len(numbers)) for index in range(len(cases))]


def split(cases: Sequence[Case], image_hashes: Sequence[Hashable], seed: int) -> Cohort:
    """Each label is shared out 70/10/20. A partition that the user gave stands.

    Where the user named test cases, the rest is only trained and validated on; where they named
    no validation cases, those come out of training.
    """
    groups = join_groups(cases, image_hashes)
    given = {case.partition for case in cases}
    for needed in ("train", "test"):
        if not given & {needed, ""}:
            raise ChestrankError(f"Every case has a partition, but none has {needed}. Mark some.")
    members: dict[int, list[Case]] = defaultdict(list)
    for group, case in zip(groups, cases, strict=True):
        members[group].append(case)
    owed: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(SHARES, 0.0))
    chosen = {}
    for group in np.random.default_rng(seed).permutation(len(members)).tolist():
        asked = sorted({case.partition for case in members[group]} - {""})
        if asked and asked != ["train"]:
            chosen[group] = asked[0] if len(asked) == 1 else ""
            continue
        free = ("validation",) if asked else ("validation", "test")
        options = ["train", *(partition for partition in free if partition not in given)]
        labels = Counter(label_key(case.label) for case in members[group])
        debts = owed[labels.most_common(1)[0][0]]
        for option in options:
            debts[option] += labels.total() * SHARES[option] / sum(SHARES[o] for o in options)
        chosen[group] = max(options, key=debts.__getitem__)
        debts[chosen[group]] -= labels.total()
    partitions = (chosen[g] or case.partition for g, case in zip(groups, cases, strict=True))
    return Cohort(tuple(cases), tuple(groups), tuple(partitions))
