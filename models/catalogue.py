"""Every technique: the TECHNIQUES of each file in models/techniques. Loads no torch."""

import pkgutil
from functools import cache
from importlib import import_module

from core.errors import ChestrankError
from models import techniques
from models.technique import Technique


@cache
def all_techniques() -> tuple[Technique, ...]:
    files = pkgutil.iter_modules(techniques.__path__, f"{techniques.__name__}.")
    return tuple(each for file in files for each in import_module(file.name).TECHNIQUES)


def technique_named(name: str) -> Technique:
    known = {technique.name: technique for technique in all_techniques()}
    if name.casefold() not in known:
        raise ChestrankError(f"There is no technique {name!r}. Choose from {', '.join(known)}.")
    return known[name.casefold()]
