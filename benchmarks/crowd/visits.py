"""What each simulated person does until the time is up."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmarks.clients.people import Expert, Radiologist
from benchmarks.clients.tab import PageError, Tab, open_tab

_THINKING_S = {Expert: (3.0, 7.0), Radiologist: (5.0, 15.0)}
_STEPS_A_TAB = 10  # then the page is reloaded, which must free the old session


@dataclass
class Crowd:
    url: str
    ends_at: float
    pace: float  # how many times faster than _THINKING_S
    waits_s: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    studies: list[str] = field(default_factory=list)
    refusals: int = 0

    @contextmanager
    def _timing(self, what: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.waits_s[what].append(time.perf_counter() - started)

    async def _think(self, person: Expert | Radiologist, *, arriving: bool = False) -> bool:
        """False if the time would be up."""
        least, most = _THINKING_S[type(person)]
        seconds = person.choices.uniform(0 if arriving else least, most) / self.pace
        if in_time := time.monotonic() + seconds < self.ends_at:
            await asyncio.sleep(seconds)
        return in_time

    async def _answer(self, expert: Expert, tab: Tab) -> None:
        if await expert.find_question(tab):
            with self._timing("answer"):
                await expert.answer(tab)

    async def _upload(self, radiologist: Radiologist, tab: Tab) -> None:
        with self._timing("upload_to_reading"):
            study = await radiologist.upload(tab)
        with self._timing("pixels_and_heat_map"):
            await radiologist.look(tab, study)
        self.studies.append(study)

    async def _ask_for_anothers_scan(self, person: Expert | Radiologist, tab: Tab) -> None:
        own = person.studies if isinstance(person, Radiologist) else {}
        if others := [study for study in self.studies if study not in own]:
            answer = await tab.http.get(f"/studies/{person.choices.choice(others)}/slices/0-1")
            if answer.status_code != 404:
                raise PageError(f"Asking for another's scan gave {answer.status_code}.")
            self.refusals += 1

    async def visit(self, person: Expert | Radiologist) -> None:
        await self._think(person, arriving=True)
        while True:
            async with open_tab(self.url, person.token) as tab:
                for _ in range(_STEPS_A_TAB):
                    if isinstance(person, Expert):
                        await self._answer(person, tab)
                    else:
                        await self._upload(person, tab)
                    await self._ask_for_anothers_scan(person, tab)
                    if not await self._think(person):
                        return
