"""Every operation, as everyone. One that is added without a row in operations.py fails here."""

import inspect
import pkgutil
import re
import shutil
from annotationlib import Format
from importlib import import_module

import pytest

import services
from core.errors import ChestrankError
from core.home import HOME_VARIABLE
from services.roles import NotAllowedError
from tests.access.operations import NOT_OPERATIONS, ROWS
from tests.access.world import EVERYONE, PATIENT, contents


def takes_an_actor(function):
    """As an account, or inside something that holds one."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    return any(
        name == "actor"
        or re.search(r"\bAccount\b", str(parameter.annotation))
        or "actor" in getattr(parameter.annotation, "__dataclass_fields__", ())
        for name, parameter in signature.parameters.items()
    )


def operations():
    found = {}
    for each in pkgutil.walk_packages(services.__path__, "services."):
        for name, value in vars(import_module(each.name)).items():
            is_own = inspect.isfunction(inspect.unwrap(value)) and value.__module__ == each.name
            if is_own and not name.startswith("_") and takes_an_actor(value):
                found[f"{each.name}.{name}".removeprefix("services.")] = value
    return found


OPERATIONS = operations()


def test_each_operation_has_a_row():
    assert set(OPERATIONS) == set(ROWS) | NOT_OPERATIONS


@pytest.mark.parametrize("name", ROWS)
def test_an_operation_serves_its_own_people_and_is_noted(name, world, tmp_path, monkeypatch):
    row, operation = ROWS[name], OPERATIONS[name]

    def begin(folder):
        if row.noted:
            monkeypatch.setenv(HOME_VARIABLE, str(shutil.copytree(world.home, tmp_path / folder)))
        return row.given(world), contents()

    given, before = begin("refused")
    for who in sorted(EVERYONE - row.allowed):
        with pytest.raises(NotAllowedError):
            row.call(operation, world.people[who], *given)
        assert contents() == before, f"{who} was refused, but changed something"

    for number, who in enumerate(sorted(row.allowed)):
        actor = world.people[who]
        given, before = begin(who) if number else (given, before)
        if row.fails:
            with pytest.raises(ChestrankError, match=row.fails):
                row.call(operation, actor, *given)
        else:
            row.call(operation, actor, *given)
        after = contents()
        if row.noted is None:
            assert after == before, "it changed something, and the trail does not say so"
        else:
            ((_, _, by, _, action, subject),) = after["deeds"][len(before["deeds"]) :]
            assert action == row.noted
            assert actor.name in (by or subject)
            assert PATIENT.casefold() not in str(after["deeds"]).casefold()


@pytest.mark.parametrize("name", ["studies.list_studies", "readings.list_readings"])
def test_a_list_holds_nobody_elses_studies(name, world):
    counts = {who: len(OPERATIONS[name](world.people[who])) for who in ROWS[name].allowed}
    assert counts == {"radiologist": 1, "other radiologist": 0, "admin": 0}
