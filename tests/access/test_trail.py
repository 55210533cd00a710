import csv
import io
import shutil
from datetime import date, datetime, timedelta
from pkgutil import resolve_name
from unittest.mock import Mock

import pytest
from sqlalchemy import insert

from core.errors import StorageError
from core.home import HOME_VARIABLE
from core.store.access_tables import DeedRow
from core.store.database import transaction
from services import accounts, studies, trail, trail_reading
from services.roles import NotAllowedError, Role
from services.runs import control
from services.trail import Action
from services.trail_reading import Sieve, read_trail
from tests.access.client import client
from tests.access.operations import ROWS
from tests.access.world import contents
from tests.browser.site import PASSWORD, sign_up


def told(admin, most=100, **sieve):
    return [entry[2:] for entry in read_trail(admin, Sieve(**sieve), most)]


def test_it_outlives_a_study_and_holds_nothing_of_a_failed_deed(
    world, tmp_path, monkeypatch, chestrank
):
    monkeypatch.setenv(HOME_VARIABLE, str(shutil.copytree(world.home, tmp_path / "copy")))
    admin, owner = world.people["admin"], world.people["radiologist"]
    with pytest.raises(NotAllowedError):
        studies.delete_studies(owner, [world.study, "absent"])
    studies.delete_studies(owner, [world.study])
    deeds = [action for _, _, action, _ in told(admin, words=world.study)]
    assert deeds == ["deleted", "changed", "changed", "changed", "uploaded"]
    chestrank.json("remove-technique", "own")
    assert told(admin, who="") == [("", "command line", "deleted", "technique own")]


def test_it_tells_of_sign_ins():
    admin = accounts.signed_in(sign_up(Role.ADMIN))
    browser = client(address="127.0.1.7")
    for name, password in ("a secret", "x"), (admin.name, "x"), (admin.name, PASSWORD):
        browser.post("/sign-in", data={"name": name, "password": password})
    browser.post("/sign-out")
    assert told(admin, 4) == [
        ("Test admin", "admin", "signed out", ""),
        ("Test admin", "admin", "signed in", "with a password from 127.0.1.7"),
        ("", "visitor", "failed to sign in", "as Test admin from 127.0.1.7"),
        ("", "visitor", "failed to sign in", "as an unknown name from 127.0.1.7"),
    ]


def test_a_sign_in_ends_the_one_whose_cookie_it_replaces():
    token = sign_up(Role.ADMIN)
    admin, browser = accounts.signed_in(token), client(token)
    link = accounts.invite(admin, Role.EXPERT)
    browser.post(f"/{link}", data={"name": "Test expert", "password": "short"})
    assert accounts.signed_in(token) == admin
    browser.post(f"/{link}", data={"name": "Test expert", "password": PASSWORD})
    assert accounts.signed_in(token) is None
    assert told(admin, 1)[0][:3] == ("Test admin", "admin", "signed out")


def test_a_run_is_noted_with_its_change_or_not_at_all(world, tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(shutil.copytree(world.home, tmp_path / "copy")))
    admin = world.people["admin"]
    for operation in control.cancel_run, control.resume_run:
        operation(admin, world.run)
        operation(admin, world.run)
    control.cancel_run(admin, "absent")
    assert [entry[2] for entry in told(admin, words="run ")] == ["started", "stopped", "started"]


@pytest.mark.parametrize(
    "name",
    [
        *(f"runs.control.{verb}_run" for verb in ("submit", "cancel", "resume")),
        *(f"leaderboard.uploads.add_{what}" for what in ("matrix", "predictions")),
    ],
)
def test_a_deed_whose_entry_cannot_be_written_is_not_done(name, world, tmp_path, monkeypatch):
    monkeypatch.setenv(HOME_VARIABLE, str(shutil.copytree(world.home, tmp_path / "copy")))
    given, before = ROWS[name].given(world), contents()
    monkeypatch.setattr(trail, "DeedRow", Mock(side_effect=StorageError("The disk is full.")))
    with pytest.raises(StorageError):
        resolve_name(f"services.{name}")(world.people["admin"], *given)
    assert contents() == before


def test_filters_pages_and_export_agree(any_database, monkeypatch):
    token = sign_up(Role.ADMIN)
    admin, start = accounts.signed_in(token), datetime(2020, 1, 1)
    # Twelve a day, in threes that share an instant.
    deeds = [
        {
            "at": start + timedelta(hours=6 * (n // 3)),
            "actor": ("=1+1", 'Zoë, "B"')[n % 2],
            "role": "expert",
            "action": Action.ANSWERED,
            "subject": f"-{n}%",
        }
        for n in range(36)
    ]
    with transaction() as database:
        database.execute(insert(DeedRow), deeds)
    assert [entry[3] for entry in told(admin, words="1%")] == ["-31%", "-21%", "-11%", "-1%"]
    assert told(admin, words="_") == []
    day = date(2020, 1, 2)
    assert len(told(admin, first_day=day, last_day=day, who="=1+1")) == 6

    monkeypatch.setattr(trail_reading, "_ROWS_A_BATCH", 5)
    file = client(token).get("/trail.csv?action=answered&first_day=2020-01-02").content
    header, *rows = csv.reader(io.StringIO(file.decode("utf-8-sig")))
    assert header == ["time (UTC)", "who", "role", "did", "what"]
    assert [row[4] for row in rows] == [f"'-{n}%" for n in range(35, 11, -1)]
    assert [row[:2] for row in rows[:2]] == [
        ["2020-01-03 18:00:00", 'Zoë, "B"'],
        ["2020-01-03 18:00:00", "'=1+1"],
    ]
    for bad in "first_day=soon", "action=danced", "words=%00", "who=%00":
        assert client(token).get(f"/trail.csv?{bad}").status_code == 400
