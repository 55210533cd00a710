"""The TECHNIQUES of each file in models/techniques, then the admin's own. Loads no torch."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module

from core.errors import ChestrankError
from models import techniques
from models.own_techniques import own_techniques
from models.technique import Technique
from models.techniques.ensemble import ensemble_of
from models.techniques.transfer import any_timm


@cache
def built_in_techniques() -> tuple[Technique, ...]:
    files = pkgutil.iter_modules(techniques.__path__, f"{techniques.__name__}.")
    return tuple(each for file in files for each in import_module(file.name).TECHNIQUES)


def all_techniques() -> tuple[Technique, ...]:
    return built_in_techniques() + own_techniques(base_named)


def base_named(name: str) -> Technique:
    """What the admin's weights may be for: a built-in technique, or `timm:NAME`."""
    maker, _, details = name.partition(":")
    if maker == "timm" and details:
        return any_timm(details)
    return _among(built_in_techniques(), name)


def _plain(name: str) -> Technique:
    maker, _, details = name.partition(":")
    if maker == "ensemble" and details:
        return ensemble_of([_plain(member.strip()) for member in details.split(",")])
    if maker == "timm":
        return base_named(name)
    # Reading all the admin's own for each name would cost the square of their number.
    named = [
        *(t for t in built_in_techniques() if t.name == name),
        *own_techniques(base_named, name),
    ]
    return named[-1] if named else _among(all_techniques(), name)


def _among(listed: tuple[Technique, ...], name: str) -> Technique:
    known = {technique.name: technique for technique in listed}
    if name not in known:
        raise ChestrankError(
            f"There is no technique {name!r}. Choose from {', '.join(known)}, or write timm:NAME."
        )
    return known[name]


def technique_named(name: str) -> Technique:
    """A listed name, `timm:NAME` or `ensemble:A,B`, and then any options, each after a plus."""
    plain, *options = (part.strip() for part in name.casefold().split("+"))
    return _plain(plain).with_options(options)


def runnable(name: str, has_gpu: Callable[[], bool]) -> str:
    """The technique itself or, if it needs a GPU and there is none, its stand-in."""
    technique = technique_named(name)
    if technique.without_gpu and not has_gpu():
        return technique_named(technique.without_gpu).with_options(technique.options).name
    return name
