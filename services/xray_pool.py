"""Pools the public X-ray sets for the shipped model: python -m services.xray_pool DATA POOL.npz"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from core.cohorts.cohort import Case
from core.cohorts.manifest import read_cohort
from core.cohorts.split import split
from core.imaging.intake import read_scan
from core.imaging.window import apply_window, windows_for
from core.tables.read import read_table
from models.film import FILM_SIDE, Films, prepare_film
from models.xray.pool import Pool
from services.films import hash_films, read_films

# Of several copies of a film the first is kept, so the sets with masks and larger images lead.
SETS = ("cohen_hierarchy", "nih_multilabel", "ozturk", "kermany_hierarchy", "radiography3")
OUTSIDE_HOSPITAL = "Hannover"
_SEED = 0
_EVERY_NTH_CT_SLICE = 5


def pooled_label(label: str) -> str:
    """Only a film with no finding at all is Normal."""
    if label in ("Normal", "No Finding"):
        return "Normal"
    if "COVID-19" in label:
        return "COVID-19"
    return "Pneumonia" if "Pneumonia" in label else "Other abnormality"


def _pooled_source(source: str) -> str:
    known = ("NIH", "Guangzhou", OUTSIDE_HOSPITAL)
    return next((name for name in known if name in source), "Case reports")


def pooled_cases(xray: Path) -> list[Case]:
    """Each film once. A film whose copies disagree on its class is left out."""
    table = read_table(xray / "duplicates.csv")
    film_of = {
        xray / dataset / image: film
        for film, dataset, image in zip(
            *map(table.text, ("duplicate_id", "dataset", "image")), strict=True
        )
    }
    cases = [
        replace(case, label=pooled_label(case.label), source=_pooled_source(case.source))
        for name in SETS
        for case in read_cohort(xray / name)
    ]
    outside = {case.group for case in cases if case.source == OUTSIDE_HOSPITAL}
    copies: dict[object, list[Case]] = defaultdict(list)
    for case in cases:
        source = OUTSIDE_HOSPITAL if case.group in outside else case.source
        copies[film_of.get(case.image, case.image)].append(replace(case, source=source))
    return [first for first, *rest in copies.values() if all(c.label == first.label for c in rest)]


def _reformats(volume: Case) -> Iterator[Films]:
    """Coronal and sagittal cuts, head up, in each window on offer."""
    scan = read_scan(volume.image)
    for window in windows_for(scan):
        grey = apply_window(scan.pixels_zyx[::-1], window)
        for axis, places in ((1, np.linspace(0.3, 0.75, 10)), (2, (0.3, 0.7))):
            cuts = np.moveaxis(grey, axis, 0)
            yield from (prepare_film(cuts[int(at * len(cuts))]) for at in places)


def build_pool(data: Path) -> Pool:
    volumes = read_cohort(data / "ct" / "volumes")
    unseen = sorted({volume.patient for volume in volumes})[1::3]
    cases = pooled_cases(data / "xray")
    films = read_films(cases)
    by_source = [replace(case, label=f"{case.source} {case.label}") for case in cases]
    cohort = split(by_source, hash_films(films), _SEED)
    source = np.array([case.source for case in cases])
    masks = [case.image.parent.with_name("masks") / f"{case.image.stem}.png" for case in cases]
    side = (FILM_SIDE, FILM_SIDE)
    return Pool(
        films=films,
        label=np.array([case.label for case in cases]),
        source=source,
        group=np.array([case.group for case in cases]),
        partition=np.where(source == OUTSIDE_HOSPITAL, "outside", cohort.partitions),
        has_mask=np.array([mask.exists() for mask in masks]),
        lung_masks=np.array([Image.open(m).convert("L").resize(side) for m in masks if m.exists()]),
        ct_slices=read_films(read_cohort(data / "ct" / "slices")[::_EVERY_NTH_CT_SLICE]),
        ct_reformats=np.array(
            [f for v in volumes if v.patient not in unseen for f in _reformats(v)]
        ),
        unseen_ct_reformats=np.array(
            [f for v in volumes if v.patient in unseen for f in _reformats(v)]
        ),
    )


if __name__ == "__main__":
    build_pool(Path(sys.argv[1])).save(Path(sys.argv[2]))
