"""Measures the audit on the public sets: python -m benchmarks.audit DATA [copies|shuffles|scale]"""

import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import ndimage

from core.cohorts.cohort import Case, likely_kind
from core.cohorts.confounds import Guesser, confounds
from core.cohorts.likeness import SIDE
from core.cohorts.links import find_copies, namesakes, numbered
from core.cohorts.looks import Look
from core.cohorts.manifest import read_cohort
from core.evaluation.task import build_task
from core.tables.read import read_table
from services.cohorts.cache import folders_of, looks_of
from services.xray_pool import SETS

_SHUFFLED = ("xray/cohen_hierarchy", "xray/kermany_hierarchy", "xray/ozturk", "ct/slices")
_SHUFFLES = 10


def _looks(cases: list[Case]) -> list[Look]:
    return looks_of(cases, folders_of([case.image for case in cases]))


def copies(data: Path) -> None:
    """Patients and groups are withheld. The method was developed on the odd-numbered films."""
    cases = [case for name in SETS for case in read_cohort(data / "xray" / name)]
    found = find_copies(_looks(cases), np.arange(len(cases)), are_slices=False)
    joined = numbered(len(cases), (copy[:2] for copy in found))
    row_of = {case.image: row for row, case in enumerate(cases)}
    table = read_table(data / "xray" / "duplicates.csv")
    films: dict[int, list[int]] = {}
    for film, name, image in zip(*map(table.text, table.header[:3]), strict=True):
        films.setdefault(int(film), []).append(row_of[data / "xray" / name / image])
    listed = {pair: film for film, rows in films.items() for pair in combinations(sorted(rows), 2)}
    for parity, title in enumerate(("even", "odd")):
        hits = [joined[a] == joined[b] for (a, b), film in listed.items() if film % 2 == parity]
        print(f"{title} films: {sum(hits)} of {len(hits)} listed pairs joined")
    for copy in found:
        if copy[:2] not in listed:
            first, second = cases[copy.first], cases[copy.second]
            relation = "one group" if first.group == second.group else "two groups"
            print(f"not listed, {relation}, {copy.likeness:.3f}: {first.id} and {second.id}")


def shuffles(data: Path) -> None:
    """Each patient group takes the label of a case drawn from another."""
    for name in _SHUFFLED:
        cases = read_cohort(data / name)
        looks, labels = _looks(cases), [case.label for case in cases]
        groups, task = (
            numbered(len(cases), namesakes(cases, looks)),
            build_task(likely_kind(labels), labels),
        )
        firsts, alarms = np.unique(groups, return_index=True)[1], Counter[str]()
        for seed in range(_SHUFFLES):
            truth = task.encode(labels)[np.random.default_rng(seed).permutation(firsts)[groups]]
            found = confounds(Guesser(task, truth, groups, seed), looks, [c.source for c in cases])
            alarms.update(finding.check for finding in found)
        print(f"{name}: {alarms.total()} false alarms in {_SHUFFLES} shuffles", *alarms)


def scale(_data: Path, count: int = 50_000, planted: int = 500) -> None:
    """Synthetic textures, of which the last are cropped copies of the first."""
    random, looks = np.random.default_rng(0), list[Look]()
    for number in range(count):
        if (original := number - (count - planted)) < 0:
            grey = 128 + 200 * ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), 2)
        else:
            top, left, bottom, right = random.integers(0, 6, 4)
            crop = looks[original].thumbnail[top : SIDE - bottom, left : SIDE - right]
            grey = ndimage.zoom(crop, SIDE / np.array(crop.shape), float)
        thumbnail = grey.clip(0, 255).astype(np.uint8)
        looks.append(Look(str(number), (1, SIDE, SIDE), "", "", thumbnail, thumbnail[0]))
    started = time.process_time()
    found = find_copies(looks, np.arange(count), are_slices=False)
    true = sum(copy.second - copy.first == count - planted for copy in found)
    print(f"{true} of {planted} copies and {len(found) - true} false pairs among {count:,}")
    print(f"{time.process_time() - started:.0f} s of CPU time")


if __name__ == "__main__":
    for measure in copies, shuffles, scale:
        if measure.__name__ in (sys.argv[2:] or [measure.__name__]):
            measure(Path(sys.argv[1]))
