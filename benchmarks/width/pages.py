"""The server's start, then every screen and tab that the admin has, then the exports."""

import asyncio
import time
from collections.abc import AsyncIterator
from statistics import median

from streamlit.proto.WidgetStates_pb2 import WidgetState

from benchmarks.clients.tab import Tab, open_tab
from benchmarks.serving import fresh_home, serving
from benchmarks.width import home, synthetic
from benchmarks.width.timing import Timing
from pages.widgets import KINDS
from services.leaderboard.exports import REPORT, WORKBOOK
from services.panel.rounds import list_rounds

_FIRST_PAGE_S, _RERUN_S, _RERUNS = 5, 0.2, 5
# The workers load their models after the start, and would share the cores with the first screens.
_WARM_UP_S = 6


async def _seconds(tab: Tab, *choices: WidgetState) -> float:
    started = time.perf_counter()
    await tab.rerun(*choices)
    return time.perf_counter() - started


async def _timed(tab: Tab, name: str, before: float, *choices: WidgetState) -> Timing:
    first, *again = [await _seconds(tab, *choices) for _ in range(1 + _RERUNS)]
    return Timing(name, median(again), _RERUN_S, max(before, first))


def _chosen(tab: Tab, label: str, value: str) -> list[WidgetState]:
    """In each list or text box with that label."""
    boxes = (box for each in tab.elements for box in (each.selectbox, each.text_input))
    return [WidgetState(id=box.id, string_value=value) for box in boxes if box.label == label]


def _tabs(tab: Tab) -> list[WidgetState]:
    """The choice that opens each of a screen's tabs."""
    blocks = [message.delta.add_block for message in tab.messages]
    rows = [block.tab_container.id for block in blocks if block.tab_container.id]
    labels = [block.tab.label for block in blocks if block.HasField("tab")]
    return [WidgetState(id=row, string_value=label) for row in rows for label in labels]


async def _screen(tab: Tab, title: str, path: str) -> AsyncIterator[Timing]:
    tab.screen = path
    first = await _seconds(tab)
    if task := _chosen(tab, "Task", KINDS[synthetic.KIND]):
        first = max(first, await _seconds(tab, *task))
    if not (inner := _tabs(tab)):
        yield await _timed(tab, title, first, *task)
    for choice in inner:
        yield await _timed(tab, f"{title}: {choice.string_value}", first, *task, choice)
        first = 0
    if title == "Worklist":
        yield await _timed(tab, "Worklist, searched", 0, *_chosen(tab, "Search", "covid 9"))


async def _exports(tab: Tab) -> AsyncIterator[Timing]:
    ranking = f"/rankings/{home.BENCHMARK}/{list_rounds(synthetic.KIND)[0].id}/0.5/1.0"
    for path in "/worklist.csv", f"{ranking}/{REPORT}", f"{ranking}/{WORKBOOK}":
        answer = (await tab.http.get(path)).raise_for_status()
        yield Timing(f"Export {path.rpartition('/')[2]}", answer.elapsed.total_seconds())


async def _visit(token: str) -> list[Timing]:
    started = time.perf_counter()
    with serving() as (url, _):
        async with open_tab(url, token) as tab:
            found = [
                Timing("`serve`, to its first page", time.perf_counter() - started, _FIRST_PAGE_S)
            ]
            await asyncio.sleep(_WARM_UP_S)
            for page in [page for each in tab.messages for page in each.navigation.app_pages]:
                found += [each async for each in _screen(tab, page.page_name, page.url_pathname)]
            return found + [each async for each in _exports(tab)]


def pages(size: synthetic.Size) -> list[Timing]:
    with fresh_home():
        return asyncio.run(_visit(home.fill(size)))
