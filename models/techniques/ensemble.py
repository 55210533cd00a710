"""The paper's ensemble of transfer CNNs, and any other by its members' names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from core.errors import ChestrankError
from models.classifier import Classifier, load_classifier
from models.technique import Lesson, Option, Technique
from models.techniques import transfer


def _fit(members: Sequence[Technique], technique: Technique, lesson: Lesson) -> Classifier:
    """Features are cached and checkpoints shared, so a member that has run is not trained again."""
    from models.ensemble import Ensemble
    from models.trained import fit_rule

    chosen = [member.with_options(technique.options) for member in members]
    trained = [member.fit(member, lesson) for member in chosen]
    temperatures = [fit_rule(member, lesson).temperature for member in trained]
    return Ensemble(trained, temperatures, lesson.exclusive)


def load(folder: Path, temperatures: list[float], exclusive: bool) -> Classifier:
    from models.ensemble import Ensemble

    members = [load_classifier(folder / f"member-{n}") for n in range(len(temperatures))]
    return Ensemble(members, temperatures, exclusive)


def ensemble_of(members: Sequence[Technique]) -> Technique:
    if len(members) < 2 or len({member.form for member in members}) > 1:
        raise ChestrankError("An ensemble needs two or more techniques that take the same input.")
    first = members[0]
    return Technique(
        name="ensemble:" + ",".join(member.name for member in members),
        title="Ensemble of " + ", ".join(member.title for member in members),
        citation="Rajpoot et al. 2024",
        departures="The members' calibrated probabilities are averaged.",
        fit=partial(_fit, members),
        demand=max(member.demand for member in members),
        form=first.form,
        backbones=tuple(each for member in members for each in member.backbones),
        inputs=tuple(each for each in first.inputs if all(each in m.inputs for m in members)),
        offers=tuple(each for each in Option if all(each in m.offers for m in members)),
    )


_CNNS = {technique.name: technique for technique in transfer.TECHNIQUES}
TECHNIQUES = tuple(
    replace(ensemble_of([_CNNS[dense], _CNNS["resnet50"], _CNNS["vgg16"]]), name=name)
    for name, dense in (("ensemble", "densenet169"), ("ensemble-121", "densenet121"))
)
