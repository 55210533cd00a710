"""What goes on while the server is killed. Each activity outlives it, and goes on with the next."""

import asyncio
import io
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from benchmarks.clients.people import Expert, Radiologist
from benchmarks.clients.tab import open_tab
from core.evaluation.task import TaskKind
from core.upload import Upload
from services import accounts
from services.cohorts.adding import add_cohort
from services.cohorts.selection import Selection
from services.cohorts.stored import cohorts_folder
from services.roles import Account, Role
from services.runs import control
from services.runs.plan import Plan
from services.runs.records import ACTIVE, Progress

_POLL_S = 0.1
_IMAGES, _EPOCHS = 24, 4


def _token(admin: Account, role: Role, number: int) -> str:
    link = accounts.invite(admin, role).removeprefix("join/")
    return accounts.join(link, f"Test {role} {number}", "only for this trial")


class Activity(ABC):
    aimed_at = under_way = False
    begun = 0

    @abstractmethod
    async def go_on(self, url: str) -> None:
        """Until the server dies."""

    async def _pause(self) -> None:
        """People who never paused would starve the training, which gives way to them."""
        await asyncio.sleep(0.02 if self.aimed_at else 1)

    @contextmanager
    def _awaiting_the_server(self) -> Iterator[None]:
        self.under_way, self.begun = True, self.begun + 1
        try:
            yield
        finally:
            self.under_way = False


class Answering(Activity):
    def __init__(self, admin: Account, seed: int) -> None:
        self._admin, self._choices = admin, random.Random(seed)
        self.experts: list[Expert] = []
        self._recruit()

    def _recruit(self) -> None:
        token = _token(self._admin, Role.EXPERT, len(self.experts))
        self.experts.append(Expert(token, self._choices.getrandbits(32)))

    async def go_on(self, url: str) -> None:
        while True:
            async with open_tab(url, (expert := self.experts[-1]).token) as tab:
                while await expert.find_question(tab):
                    with self._awaiting_the_server():
                        await expert.answer(tab)
                    await self._pause()
            self._recruit()


class Uploading(Activity):
    def __init__(self, admin: Account, seed: int) -> None:
        self.radiologist = Radiologist(_token(admin, Role.RADIOLOGIST, 0), seed)

    async def go_on(self, url: str) -> None:
        async with open_tab(url, self.radiologist.token) as tab:
            while True:
                with self._awaiting_the_server():
                    await self.radiologist.upload(tab)
                await self._pause()


def _picture(number: int) -> Upload:
    """Noise, with a bright square in one class."""
    grey = np.random.default_rng(number).integers(128, size=(96, 96), dtype=np.uint8)
    grey[40:56, 40:56] += 100 * (number % 2)
    Image.fromarray(grey).save(png := io.BytesIO(), "PNG")
    return Upload(f"{('plain', 'square')[number % 2]}/{number}.png", png.getvalue())


class Training(Activity):
    """The same run, again and again. The admin resumes one whose worker was killed."""

    def __init__(self, admin: Account, techniques: tuple[str, ...]) -> None:
        name = add_cohort(admin, "Synthetic", [*map(_picture, range(_IMAGES))])
        selection = Selection((cohorts_folder() / name,), TaskKind.MULTI_CLASS, folds=2)
        self._admin, self._plan = admin, Plan(name, selection, techniques, _EPOCHS)
        self._seen: dict[int, Progress] = {}
        self.runs: list[str] = []
        self.failures: set[str] = set()
        self.submit()

    def submit(self) -> None:
        self.runs.append(control.submit_run(self._admin, self._plan))

    def tend(self) -> bool:
        """Returns whether the last run is complete."""
        run = control.see_run(self._admin, self.runs[-1])
        # What a killed server had last recorded does not count.
        moved, self._seen = run.progress != self._seen, run.progress
        self.under_way = bool(run.under_way) and (self.under_way or moved)
        self.begun += self.under_way and moved
        self.failures |= {run.message, *run.failures.values()} - {""}
        if run.state not in ACTIVE and not run.is_complete:
            control.resume_run(self._admin, run.id)
        return run.is_complete

    async def go_on(self, url: str) -> None:
        self.tend()
        self.under_way = False
        while True:
            await asyncio.sleep(_POLL_S)
            if self.tend():
                self.submit()
