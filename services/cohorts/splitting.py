"""Splits the cohort's own cases, and says what a split leaves too little of."""

from collections.abc import Iterator

import numpy as np

from core.cohorts.findings import Check, Finding, counted
from core.cohorts.folds import Partitions, Truth, dealt_in, hold_out, k_fold
from core.cohorts.leaks import Links
from core.evaluation.task import Task, TaskKind
from services.cohorts.selection import Selection


def split(selection: Selection, links: Links, truth: Truth, own: Truth) -> list[Partitions]:
    cases, drawing = (truth[own], links.groups[own]), (selection.shares, selection.seed)
    if selection.folds > 1:
        drawn = k_fold(*cases, selection.folds, *drawing)
    else:
        partitioned = {case.cohort for case in links.cases if case.partition}
        free = np.array([case.cohort not in partitioned for case in links.cases])
        given = dealt_in(*cases, links.given[own].tolist(), free[own], *drawing)
        drawn = [hold_out(*cases, given, *drawing)]
    splits = np.tile(np.where(links.given == "outside", "outside", ""), (len(drawn), 1)).astype(
        "U10"
    )
    splits[:, own] = drawn
    return list(splits)


def shortfalls(
    task: Task, links: Links, truth: Truth, own: Truth, splits: list[Partitions]
) -> Iterator[Finding]:
    """The most basic first."""
    if not own.any():
        yield Finding(
            Check.SPLIT,
            "blocks",
            "Every case of the cohort is also in the outside test, by patient or by a copied "
            "image, so none is left to learn from. Give an outside test of other patients.",
        )
    groups = links.groups[own]
    sizes = np.bincount(groups, minlength=1)
    for partition in ("train", "test", "validation"):
        if not all(partition in each for each in splits):
            yield Finding(
                Check.SPLIT,
                "blocks",
                f"The cohort's {counted(len(set(groups)), 'patient group')}, the largest of "
                f"{counted(int(sizes.max()), 'case')}, leave none for the {partition} partition. "
                "Add patients, or mend any partitions that you gave.",
            )
    seen = [truth[each == "train"] for each in splits]
    if task.kind in (TaskKind.BINARY, TaskKind.MULTI_CLASS):
        tested = truth[np.any([each == "test" for each in splits], 0)].any(0)
        taught = np.all([rows.any(0) for rows in seen], 0)
        for partition, present in (("test", tested), ("training", taught)):
            if not present.all():
                yield Finding(
                    Check.SPLIT,
                    "blocks",
                    f"No {partition} case has the label "
                    f"{', '.join(np.array(task.labels)[~present])}. "
                    "Add patients, merge it with another label, or keep only the others.",
                )
    elif (count := min((rows.any(0) & ~rows.all(0)).sum() for rows in seen)) < 2:
        yield Finding(
            Check.LABELS,
            "blocks",
            f"A {task.kind} task needs two labels that some training cases have and others lack, "
            f"and there is {'one' if count else 'none'}. To tell one label from the rest, choose a "
            "binary task (--task binary --positive LABEL).",
        )
