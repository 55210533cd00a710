"""A small synthetic hospital, with one of everything that a route or an operation can name."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
from PIL import Image

from core.home import home
from core.store.database import transaction
from core.store.files import heat_file, new_id, save_array
from core.store.tables import ReadingRow
from core.upload import Upload
from models.explain.methods import Method
from models.form import Input
from models.own_techniques import RECORD_FILE, own_folder
from services import accounts, people, studies
from services.cohorts.selection import Selection
from services.leaderboard.exports import publish
from services.leaderboard.standing import Choice, standing
from services.model_shelf import kept_models_folder, model_named
from services.panel.ballots import own_ballot
from services.roles import Role
from services.runs.control import submit_run
from services.runs.plan import Plan
from services.shared_cohort import make_cohort
from services.uploads import add_studies
from tests.browser.site import sign_up
from tests.panels import BINARY, store_trade_off, submit

# The radiologist owns the study. The expert has submitted answers, and the other has not.
ROLES = {
    "admin": Role.ADMIN,
    "radiologist": Role.RADIOLOGIST,
    "other radiologist": Role.RADIOLOGIST,
    "expert": Role.EXPERT,
    "other expert": Role.EXPERT,
}
ADMIN, OWNER, EVERYONE = {"admin"}, {"radiologist"}, set(ROLES)
READERS = {"admin", "radiologist", "other radiologist"}
PANEL = {"admin", "expert", "other expert"}
MAY_SEE_RESULTS = EVERYONE - {"other expert"}
# It stands in each file's, study's and label's name, and must never reach the trail.
PATIENT = "Doe-4711"


def film():
    pixels = np.random.default_rng(0).integers(0, 255, (96, 96), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return Upload(f"{PATIENT}.png", file.getvalue())


class World:
    def __init__(self):
        self.home = home()
        self.tokens = {who: sign_up(role, f"Test {who}") for who, role in ROLES.items()}
        self.people = {who: accounts.signed_in(token) for who, token in self.tokens.items()}
        admin, owner, self.expert = map(self.people.get, ("admin", "radiologist", "expert"))
        self.tokens["revoked"] = sign_up(Role.RADIOLOGIST, "Test revoked")
        self.revoked = accounts.signed_in(self.tokens["revoked"])
        people.revoke(admin, self.revoked.id)
        self.invitation = accounts.invite(admin, Role.EXPERT).removeprefix("join/")
        self.link_id = people.list_links(admin)[0].id

        self.card = model_named("chest-xray")
        self.study = add_studies(owner, [film()]).studies[0].study_id
        self._make_up_reading()
        studies.rename(owner, self.study, PATIENT)
        studies.set_label(owner, self.study, PATIENT)
        studies.set_shared(owner, self.study, True)
        self.cohort = make_cohort(admin, Input.XRAY)
        self.plan = Plan(PATIENT, Selection((self.cohort,), BINARY))
        self.run = submit_run(admin, self.plan)

        self.round = submit(self.expert, "recall")
        self.pair = self.round.blank.unanswered[0]
        self.judgement = own_ballot(self.expert, self.round).submitted
        self.benchmark = store_trade_off()
        self.standing = standing(admin, Choice(self.benchmark))
        self.publication = publish(admin, self.standing)

        (own_folder() / "own").mkdir(parents=True)
        record = {"file": f"{new_id()}.safetensors", "base": "resnet50"}
        (own_folder() / "own" / RECORD_FILE).write_text(json.dumps(record))
        weightless = shutil.ignore_patterns("*.safetensors", "*.onnx")
        shutil.copytree(self.card.folder, kept_models_folder() / "kept", ignore=weightless)

    def _make_up_reading(self):
        """No model runs: what it would say has no bearing on who may hear it."""
        card, method = self.card, Method.GRAD_CAM
        key = {"study_id": self.study, "model": card.name, "weights_hash": card.weights_hash}
        said = {"scores": dict.fromkeys(card.labels, 0.5), "call": card.labels[0], "curves": {}}
        with transaction() as database:
            database.add(ReadingRow(**key, **said, methods=[method]))
        heat = np.ones((len(card.labels), 1, 8, 8), np.uint8)
        save_array(heat_file(self.study, card.weights_hash, method), heat)


def contents():
    """Every row and file in the home."""
    with closing(sqlite3.connect(home() / "chestrank.sqlite")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}
    return rows | {"files": sorted(home().glob("*/**/*.*"))}
