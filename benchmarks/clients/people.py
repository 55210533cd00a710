"""Simulated experts and radiologists. Each remembers what the server has acknowledged.

They outlive their tabs and the server, so `lost` can be asked after a crash.
"""

import io
import random
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import dcmread
from streamlit.proto.WidgetStates_pb2 import WidgetState

from benchmarks.clients.tab import PageError, Tab
from core.decision.judgement import STRENGTHS, pair_order
from core.evaluation.task import TaskKind
from models.card import SHIPPED_XRAY_MODEL
from services import accounts
from services.panel.ballots import own_ballot
from services.panel.rounds import list_rounds
from services.roles import Account
from services.studies import list_studies, load_scan
from services.uploads import sample_upload

_MORE = list(STRENGTHS)[1:]
_RATIO_OF_BUTTON = [*_MORE, 1, *(1 / times for times in _MORE)]


class Person:
    def __init__(self, token: str, seed: int) -> None:
        self.token, self.choices = token, random.Random(seed)

    @property
    def account(self) -> Account:
        account = accounts.signed_in(self.token)
        assert account, "A sign-in was lost."
        return account


class Expert(Person):
    """Answers at random, and submits one task after another."""

    def __init__(self, token: str, seed: int) -> None:
        super().__init__(token, seed)
        self.answers: dict[tuple[int, int], float] = {}  # by the round's id and the pair's number

    async def find_question(self, tab: Tab) -> bool:
        """False once every task is submitted."""
        (picker,) = (each.selectbox for each in tab.elements if each.selectbox.label == "Task")
        tasks = iter(picker.options)
        while not tab.buttons("answer-"):
            if submit := tab.buttons("Submit"):
                await tab.press(submit[0])
            elif task := next(tasks, None):
                await tab.rerun(WidgetState(id=picker.id, string_value=task))
            else:
                return False
        return True

    async def answer(self, tab: Tab) -> None:
        """The question on screen."""
        button = self.choices.choice(tab.buttons("answer-"))
        await tab.press(button)
        round_id, pair, position = map(int, button.split("-")[-3:])
        self.answers[round_id, pair] = _RATIO_OF_BUTTON[position - 1]

    def lost(self) -> int:
        """Acknowledged answers that the store lacks, or holds otherwise."""
        rounds = [list_rounds(kind)[0] for kind in TaskKind]
        drafts = {each.id: own_ballot(self.account, each).draft for each in rounds}
        stored = {
            (round_id, number): draft.ratio(*pair)
            for round_id, draft in drafts.items()
            for number, pair in enumerate(pair_order(draft.criteria))
        }
        return sum(stored[key] != ratio for key, ratio in self.answers.items())


@cache
def _sample_film() -> NDArray[np.uint8]:
    film = dcmread(io.BytesIO(sample_upload().data)).pixel_array[::2, ::2]
    return np.asarray(255 - 255 * (film / film.max()), np.uint8)  # it is MONOCHROME1


def _film(seed: int) -> NDArray[np.uint8]:
    """The sample chest film, with a first row that no other upload has."""
    film = _sample_film().copy()
    film[0] = np.random.default_rng(seed).integers(256, size=film.shape[1])
    return film


class Radiologist(Person):
    def __init__(self, token: str, seed: int) -> None:
        super().__init__(token, seed)
        self.studies: dict[str, int] = {}  # the seed of each film

    async def upload(self, tab: Tab) -> str:
        """Returns the study's id, once its reading is on screen."""
        seed, png = self.choices.getrandbits(63), io.BytesIO()
        Image.fromarray(_film(seed)).save(png, "PNG", compress_level=1)
        before = tab.in_address("study")
        try:
            await tab.upload("film.png", png.getvalue())
        finally:
            # It is acknowledged once it opens, even if the server dies before the reading.
            if (study := tab.in_address("study")) and study != before:
                self.studies[study] = seed
        if study is None or study == before:
            raise PageError("The upload did not open.")
        return study

    async def look(self, tab: Tab, study: str) -> None:
        """Fetches what the viewer does, and checks that the pixels are those uploaded."""
        pixels = (await tab.http.get(f"/studies/{study}/slices/0-1")).raise_for_status()
        if pixels.content != _film(self.studies[study]).tobytes():
            raise PageError("The viewer was sent another scan.")
        heat = f"/studies/{study}/{SHIPPED_XRAY_MODEL}/heat"
        (await tab.http.get(heat, params={"label": "Normal"})).raise_for_status()

    def lost(self) -> int:
        """Acknowledged uploads that the store lacks, or holds with other pixels."""
        owner = self.account
        listed = {study.id for study in list_studies(owner)}
        return sum(
            study not in listed or (load_scan(owner, study).pixels_zyx[0] != _film(seed)).any()
            for study, seed in self.studies.items()
        )
