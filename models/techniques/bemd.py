"""BEMD-3DCNN at the paper's size and at a small one, each with and without attention."""

from functools import partial
from pathlib import Path

from models.bemd.presets import BACKBONE, PRESETS
from models.classifier import Classifier
from models.form import FILM, Form, Input
from models.technique import Lesson, Option, Technique

_OURS = (
    "Modes come from order-statistic filters (FABEMD). Pooling is in-plane, and the maps are "
    "averaged instead of flattened. The optimiser and the augmentation are ours."
)
_LARGE = "Without a GPU, the small preset runs instead, under its own name."
_SMALL = (
    f"Sized for two cores: films are {PRESETS['small'].side} pixels wide, and the first two "
    "convolutions merge the four modes, so the other eight are in-plane."
)


def _fit(preset: str, attention: bool, technique: Technique, lesson: Lesson) -> Classifier:
    from models.bemd.classifier import fit_bemd

    return fit_bemd(preset, attention, technique, lesson)


def _check_weights(preset: str, file: Path) -> None:
    from models.bemd.classifier import BemdClassifier

    BemdClassifier(preset, False, 2).trunk.start_from(file)


def load(folder: Path, preset: str, attention: bool, classes: int) -> Classifier:
    from models.bemd.classifier import BemdClassifier

    return BemdClassifier(preset, attention, classes).restore(folder)


def _technique(preset: str, attention: bool) -> Technique:
    small, plain = preset == "small", not attention
    return Technique(
        name="bemd-3dcnn" + "-small" * small + "-plain" * plain,
        title="BEMD-3DCNN" + ", small" * small + ", no attention" * plain,
        citation="Riahi, Elharrouss and Al-Maadeed 2022, doi:10.1016/j.compbiomed.2021.105188",
        departures=f"{_OURS} {_SMALL if small else _LARGE}",
        fit=partial(_fit, preset, attention),
        form=FILM if small else Form((PRESETS[preset].side,) * 2),
        inputs=(Input.XRAY,),
        backbones=(BACKBONE,),
        check_weights=partial(_check_weights, preset),
        offers=(Option.LUNGS,) if small else (),  # lungs are outlined on films of the usual size
        without_gpu=None if small else "bemd-3dcnn-small" + "-plain" * plain,
    )


TECHNIQUES = tuple(
    _technique(preset, attention) for preset in PRESETS for attention in (True, False)
)
