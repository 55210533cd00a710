"""Can a 3D technique learn, and then find, synthetic lesions planted in real CT volumes?

Usage: python -m benchmarks.planted_lesions DATA/ct/volumes TECHNIQUE
"""

import argparse
import csv
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from core.evaluation.task import Task, TaskKind
from core.imaging.intake import read_scan
from core.imaging.scan import Scan
from models.catalogue import technique_named
from models.form import Form, Input
from models.gradcam import grad_cam
from models.images import HeldImages
from models.opinion import as_heat
from models.technique import Examples, Lesson
from models.trained import train
from services.overlay import heat_on_scan

_TASK = Task(TaskKind.BINARY, ("as scanned", "planted"), "planted")
_FORM = Form((48, 64, 64))
_RADIUS_SHARE = 0.1  # of each side
_SQUARES_A_SIDE = 24
_PAIRS_A_VOLUME = 4
_PARTITIONS = ("train", "train", "train", "validation", "test")

Mask = NDArray[np.bool_]


def _deep_lung(pixels_zyx: NDArray[np.float32]) -> Mask:
    """Dark voxels that the body encloses, well away from its wall."""
    dense = pixels_zyx > pixels_zyx.mean()
    lungs = np.stack([ndimage.binary_fill_holes(plane) for plane in dense]) & ~dense
    share = ndimage.uniform_filter(lungs.astype(np.float32), [s // 8 for s in lungs.shape])
    return np.asarray(share > 0.85 * share.max())


def _planted(scan: Scan, centre_zyx: NDArray[np.intp]) -> tuple[Scan, Mask]:
    """A soft-edged ball, chequered with the density of the scan's soft tissue."""
    pixels = scan.pixels_zyx.astype(np.float32)
    offsets = (np.indices(pixels.shape).T - centre_zyx) / pixels.shape
    radii = np.linalg.norm(offsets, axis=-1).T / _RADIUS_SHARE
    squares = np.floor(offsets[..., 1:] * _SQUARES_A_SIDE).sum(-1).T % 2
    opacity = (((1.2 - radii) / 0.4).clip(0, 1) * squares).astype(np.float32)
    pixels += opacity * (np.median(pixels[pixels > pixels.mean()]) - pixels).clip(0)
    return replace(scan, pixels_zyx=pixels), radii < 1


def cases(folder: Path, foci: int, seed: int) -> dict[str, tuple[Examples, list[Mask]]]:
    """By partition: each volume as scanned and with lesions in turn, and where those lie."""
    with (folder / "labels.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    random = np.random.default_rng(seed)
    patients = random.permutation(sorted({row["patient"] for row in rows})).tolist()
    made: dict[str, list[tuple[NDArray[np.float16], int, Mask]]] = {p: [] for p in _PARTITIONS}
    for row in rows:
        scan, patient = read_scan(folder / row["image"]), patients.index(row["patient"])
        places = np.argwhere(_deep_lung(scan.pixels_zyx.astype(np.float32)))
        for centres in random.choice(places, (_PAIRS_A_VOLUME, foci)):
            planted, lesion = scan, np.zeros(scan.pixels_zyx.shape, bool)
            for centre in centres:
                planted, ball = _planted(planted, centre)
                lesion |= ball
            partition = made[_PARTITIONS[patient % len(_PARTITIONS)]]
            partition += [(_FORM.prepare(each), patient, lesion) for each in (scan, planted)]
    parts = {}
    for name, each in made.items():
        volumes, groups, lesions = zip(*each, strict=True)
        targets = _TASK.encode(_TASK.labels * (len(each) // 2))
        examples = Examples(HeldImages(np.stack(volumes)), targets, np.array(groups))
        parts[name] = examples, list(lesions[1::2])
    return parts


def measure(folder: Path, technique: str, foci: int, epochs: int, seed: int) -> dict[str, object]:
    parts, started = cases(folder, foci, seed), time.process_time()
    with tempfile.TemporaryDirectory() as workspace:
        taught = parts["train"][0], parts["validation"][0]
        lesson = Lesson(*taught, _TASK, _TASK.labels, seed, Path(workspace), epochs)
        model = train(replace(technique_named(technique), form=_FORM), lesson, Input.CT_VOLUME)
    test, lesions = parts["test"]
    scores, planted = model.scores(test.images)[:, 1], test.targets[:, 1]
    heat_shares = []
    for volume, lesion in zip(test.images[1::2], lesions, strict=True):
        evidence = model.classifier.evidence(volume, grad_cam)
        assert evidence
        heat = heat_on_scan(Scan(lesion.astype(np.uint8)), as_heat(evidence.maps)[1])
        heat_shares.append(heat[lesion].sum() / max(float(heat.sum()), 1e-12))
    return {
        "patients": {name: len(set(part.groups)) for name, (part, _) in parts.items()},
        "kept": model.classifier.settings,
        "planted_test_volumes": len(lesions),
        "sensitivity": float((scores[planted] > 0.5).mean()),
        "specificity": float((scores[~planted] <= 0.5).mean()),
        "roc_auc": float(roc_auc_score(planted, scores)),
        "lesion_share_of_heat": float(np.mean(heat_shares)),
        "lesion_share_of_volume": float(np.mean([lesion.mean() for lesion in lesions])),
        "cpu_seconds": time.process_time() - started,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds labels.csv and the volumes")
    parser.add_argument("technique")
    parser.add_argument("--foci", type=int, default=5, help="lesions a volume")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
