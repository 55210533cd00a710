"""The baseline 3D CNN and the 3D ResNets, on whole CT volumes."""

from functools import partial
from pathlib import Path

from models.classifier import Classifier
from models.form import Form, Input
from models.technique import Lesson, Technique

# These were trained by SGD. timm's newer a1 weights barely move at the paper's rate.
IMAGENET_RESNETS = {depth: f"resnet{depth}.tv_in1k" for depth in (18, 34, 50)}


def _fit(depth: int | None, technique: Technique, lesson: Lesson) -> Classifier:
    from models.volumes.classifier import fit_volumes

    return fit_volumes(depth, technique, lesson)


def _check_weights(depth: int, file: Path) -> None:
    from models.volumes.classifier import started

    started(depth, 2, file)


def load(folder: Path, depth: int | None, classes: int) -> Classifier:
    from models.volumes.classifier import VolumeClassifier

    return VolumeClassifier(depth, classes).restore(folder)


def _technique(name: str, title: str, depth: int | None, departures: str) -> Technique:
    return Technique(
        name=name,
        title=title,
        citation="Fouad et al. 2025, doi:10.1007/s10278-025-01444-3",
        departures=departures,
        fit=partial(_fit, depth),
        form=Form((64, 128, 128)),
        inputs=(Input.CT_VOLUME,),
        offers=(),
        backbones=(IMAGENET_RESNETS[depth],) if depth else (),
        check_weights=partial(_check_weights, depth) if depth else None,
        by_default=depth in (None, 18),
    )


_START = "Without a file of Kinetics-700 weights, it starts from inflated ImageNet weights."
TECHNIQUES = (
    _technique("cnn3d", "Baseline 3D CNN", None, "Dropout of 0.3 and momentum of 0.9 are ours."),
    *(_technique(f"resnet3d-{n}", f"3D ResNet-{n}", n, _START) for n in IMAGENET_RESNETS),
)
