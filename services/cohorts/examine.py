"""Everything that a run needs to know of its cohort. It holds no file name or patient id."""

import hashlib
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from core.cohorts.cohort import Case
from core.cohorts.confounds import Guesser, frames
from core.cohorts.findings import Check, counted
from core.cohorts.manifest import cohort_name
from core.errors import ChestrankError
from core.evaluation.task import Task
from models.form import Input
from services.cohorts.audit import Audit, audit
from services.cohorts.selection import Selection


@dataclass(frozen=True)
class Examined:
    """Each of `splits` is a fold, with a partition for each case. A case's `image` is its folder
    in the cache. An audit has `findings`, `notes` and the `frame_only` score on its test cases."""

    selection: Selection
    task: Task
    cases: tuple[Case, ...]
    reads: Input
    groups: tuple[int, ...]
    splits: tuple[tuple[str, ...], ...]
    cohort_hash: str
    about: str
    outside_name: str | None
    audit: dict[str, Any]
    outside_audit: dict[str, Any] | None

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(case.image for case in self.cases)


def describe(selection: Selection, found: Audit) -> str:
    first, tested = found.splits[0], np.any([split == "test" for split in found.splits], 0)
    own = ~np.isin(first, ("", "outside"))
    groups = counted(len(set(found.links.groups[own])), "patient group")
    about = f"{counted(int(own.sum()), found.reads)} in {groups}, split with seed {selection.seed}"
    if selection.folds > 1:
        about += f" into {selection.folds} folds, so that each is tested once."
    else:
        sizes = (f"{(first == name).sum():,} {name}" for name in ("train", "validation", "test"))
        about += f": {', '.join(sizes)}."
    counts = zip(found.task.labels, found.truth[tested].sum(0), strict=True)
    about += f" Test cases: {', '.join(f'{label} {n:,}' for label, n in counts if n)}."
    return " ".join([about, *found.left_out])


def record(selection: Selection, found: Audit, partition: str) -> dict[str, Any]:
    guesser = Guesser(found.task, found.truth, found.links.groups, selection.seed)
    splits, findings, notes = found.splits, found.findings, found.notes
    if partition == "outside":
        # The outside cases are scored by the models of the first fold.
        splits = splits[:1]
        findings, notes = [*findings, *found.outside_findings], [*notes, *found.outside_notes]
    return {
        "findings": [finding.to_dict() for finding in findings],
        "notes": list(notes),
        "frame_only": guesser.reference(frames(found.looks), splits, partition),
    }


def examine(selection: Selection) -> Examined:
    found = audit(selection)
    if causes := [finding for finding in found.findings if finding.severity == "blocks"]:
        if causes[-1].check is Check.SPLIT:  # copies may be why there are so few groups
            causes += [f for f in found.findings if f.check is Check.DUPLICATE and f not in causes]
        raise ChestrankError(" ".join(["The audit stopped the run.", *(f.message for f in causes)]))
    kept = ~found.links.dropped
    folders, groups = tuple(compress(found.folders, kept)), found.links.groups[kept].tolist()
    digests = [look.digest for look in compress(found.looks, kept)]
    content = repr((digests, found.task.decode(found.truth[kept]), groups))
    return Examined(
        selection=selection,
        task=found.task,
        cases=tuple(
            Case(case.id, case.id, folder, case.label, source=case.source)
            for case, folder in zip(compress(found.links.cases, kept), folders, strict=True)
        ),
        reads=found.reads,
        groups=tuple(groups),
        splits=tuple(tuple(split[kept].tolist()) for split in found.splits),
        cohort_hash=hashlib.sha256(content.encode()).hexdigest()[:16],
        about=describe(selection, found),
        outside_name=cohort_name(selection.test) if selection.test else None,
        audit=record(selection, found, "test"),
        outside_audit=record(selection, found, "outside") if selection.test else None,
    )
