"""The cases of a selection, with pseudonyms for patients and groups, and their scans."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from core.cohorts.cohort import Case, relabel
from core.cohorts.manifest import cohort_name, read_cohort
from core.errors import ChestrankError, StorageError
from core.evaluation.task import TaskKind
from core.imaging.intake import read_scans
from core.imaging.scan import Scan
from core.pseudonyms import pseudonym
from core.store.database import patient_key
from models.progress import tracked
from services.cohorts.selection import Selection
from services.cohorts.stored import SUFFIX, is_stored, load_scan

_THREADS = min(os.cpu_count() or 1, 4)  # each may hold a volume
_FAULTS_NAMED = 5


def pseudonymised(cases: Sequence[Case]) -> list[Case]:
    key = patient_key()
    return [
        replace(c, patient=pseudonym(c.patient, key) or "", group=pseudonym(c.group, key) or "")
        for c in cases
    ]


def _cases_of(path: Path, selection: Selection) -> list[Case]:
    cases = read_cohort(path, nested=selection.kind is TaskKind.HIERARCHICAL)
    name = cohort_name(path)
    source = name if len(selection.cohorts) > 1 else ""
    cases = [replace(case, source=case.source or source, cohort=name) for case in cases]
    return cases if is_stored(path) else pseudonymised(cases)


def listed(selection: Selection) -> list[Case]:
    """Pooled, with labels as written. Pooled cases that name no source have their cohort's name."""
    names = [cohort_name(path) for path in (*selection.cohorts, selection.test) if path]
    if len(set(names)) < len(names):
        raise ChestrankError("Two cohorts have the same name. Give each once, or rename one.")
    cases = [case for path in selection.cohorts for case in _cases_of(path, selection)]
    if selection.test:
        cases += [replace(c, partition="outside") for c in _cases_of(selection.test, selection)]
    return cases


def gather(selection: Selection) -> list[Case]:
    return relabelled(selection, listed(selection))


def relabelled(selection: Selection, cases: Sequence[Case]) -> list[Case]:
    cases = relabel(cases, selection.kind, selection.renames, selection.labels)
    outside = sum(case.partition == "outside" for case in cases)
    if selection.test and outside in (0, len(cases)):
        emptied = selection.name if outside else cohort_name(selection.test)
        raise ChestrankError(f"No case of {emptied} has a label that is kept. Map its labels.")
    return cases


def read_case(case: Case, key: bytes) -> Scan:
    if case.image.suffix == SUFFIX and not case.packed and is_stored(case.image):
        return load_scan(case.image)
    intake = read_scans(case.packed or [case.image], key)
    scans = [found.scan for found in intake.require_scans()]
    first, *others = [scan for scan in scans if not scan.is_localiser] or scans
    if others:
        raise ChestrankError(f"it holds {len(others) + 1} scans, and a case is one. Keep one.")
    return first


def for_each_scan(
    cases: Sequence[Case], rows: Sequence[int], stage: str, use: Callable[[int, Scan], None]
) -> None:
    """A few are in memory at a time. All are tried, so that one error can name every fault."""
    key = patient_key()

    def fault(row: int) -> str | None:
        try:
            use(row, read_case(cases[row], key))
        except StorageError:
            raise
        except ChestrankError as error:
            return f"{cases[row].place}: {error}"
        return None

    threads = ThreadPoolExecutor(_THREADS)
    try:
        faults = list(filter(None, tracked(stage, threads.map(fault, rows), len(rows))))
    finally:
        threads.shutdown(cancel_futures=True)
    if faults:
        more = [f"The same goes for {n:,} more." for n in [len(faults) - _FAULTS_NAMED] if n > 0]
        raise ChestrankError("\n".join(faults[:_FAULTS_NAMED] + more))
