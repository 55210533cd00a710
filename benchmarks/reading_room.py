"""The reading room through Chromium: response to input, first picture, and memory.

The volume is synthetic: real 512 × 512 chest slices repeated with noise, as uncompressed DICOM.
Run `python -m benchmarks.reading_room`, with the `bench` extra installed.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright
from pydicom.data import get_testdata_file

from benchmarks.ct_series import write_series
from benchmarks.memory import watching
from benchmarks.serving import chromium, fresh_home, running, serving, sign_up
from core.imaging.intake import read_scan
from services.accounts import SIGN_IN_COOKIE

_INPUTS = 60
# Both viewers are timed from the browser's own stamp on the input to new pixels being ready.
_TIME_OURS = """canvas => {
  Object.assign(window, { waits: [], held: [] });
  addEventListener("wheel", (event) => held.push(performance.now() - event.timeStamp), true);
  for (const type of ["wheel", "pointermove", "keydown"]) canvas.addEventListener(type, (event) => {
    if (type === "pointermove" && !event.buttons) return;
    canvas.getContext("2d").getImageData(0, 0, 1, 1);
    waits.push(performance.now() - event.timeStamp);
  });
}"""
_TIME_PEER = """() => {
  window.waits = [];
  let pressed;
  document.addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  document.addEventListener("load", () => waits.push(performance.now() - pressed), true);
}"""
# Timed in the page, from the choice or click to the frame after the drawing. Playwright's own
# waiting looks only twice a second.
_TIME_UNTIL_DRAWN = """withOverlay => {
  let start;
  const note = (event) => (start ??= event.timeStamp);
  for (const type of ["change", "click"]) addEventListener(type, note, true);
  const hosts = document.getElementsByClassName("stBidiComponent");
  window.drawn = new Promise(function look(done, fail) {
    const host = hosts[0]?.querySelector("[data-testid=stBidiComponentIsolated]");
    const viewer = host?.shadowRoot?.querySelector(".viewer")?.viewer;
    const ready = viewer?.loaded[viewer.point[0]] && (!withOverlay || viewer.overlay.heat);
    if (ready) requestAnimationFrame(() => done((performance.now() - start) / 1000));
    else if (performance.now() - start > 60_000) fail(new Error("Nothing was drawn."));
    else setTimeout(look, 10, done, fail);
  });
}"""
# One 1841 × 1955 radiograph, as three kinds of DICOM file.
_FILMS = {
    "uncompressed": "RG1_UNCR",
    "lossy_jpeg_2000": "RG1_J2KI",
    "lossless_jpeg_2000": "RG1_J2KR",
}


def _response_ms(page: Page, act: Callable[[int], None]) -> dict[str, float]:
    page.evaluate("waits.length = 0")
    for step in range(_INPUTS):
        act(step)
        page.wait_for_function(f"() => waits.length > {step}", polling=20)
    median, p95 = np.percentile(page.evaluate("waits"), [50, 95]).round(1).tolist()
    return {"median": median, "p95": p95}


def _seconds_to_picture(page: Page, act: Callable[[], object], *, overlay: bool = False) -> float:
    page.evaluate(_TIME_UNTIL_DRAWN, overlay)
    act()
    return round(float(page.evaluate("drawn")), 2)


def _at_rest(page: Page) -> None:
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.wait_for_timeout(1500)


def _window_ms(page: Page) -> dict[str, float]:
    canvas = page.get_by_label("Scan", exact=True)
    canvas.evaluate(_TIME_OURS)
    canvas.hover()
    page.mouse.down()
    result = _response_ms(page, lambda step: page.mouse.move(500 + 3 * step, 400 + step))
    page.mouse.up()
    return result


def _upload(page: Page, files: list[Path], server: psutil.Process, size: int) -> dict[str, float]:
    """Memory is what the server and its workers add together, in multiples of the volume."""
    chooser = page.locator("input[type=file]")
    with watching([server, *server.children()]) as seen:
        seconds = _seconds_to_picture(page, lambda: chooser.set_input_files(files))
        _at_rest(page)
    peak, after = (round((used - seen[0]) / size, 2) for used in (max(seen), seen[-1]))
    return {"seconds_to_picture": seconds, "peak_memory": peak, "memory_after": after}


def _seconds_to_overlay(page: Page, url: str, film: str) -> float:
    """The median of three uploads, each a new study in a freshly loaded page."""
    file, seconds = str(get_testdata_file(f"{film}.dcm", download=False)), []
    for _ in range(3):
        page.goto(url)
        _at_rest(page)
        choose = partial(page.locator("input[type=file]").set_input_files, file)
        seconds.append(_seconds_to_picture(page, choose, overlay=True))
    return float(np.median(seconds))


def _ours(page: Page, files: list[Path], size: int) -> dict[str, Any]:
    result: dict[str, Any] = {}
    with fresh_home(), serving() as (url, process):
        page.context.add_cookies([{"name": SIGN_IN_COOKIE, "value": sign_up(0)[0], "url": url}])
        sample = page.get_by_role("button", name="Try a sample")
        for _ in range(2):  # the first waits for the workers to warm up
            page.goto(url)
            _at_rest(page)
            result["x_ray_seconds_to_picture"] = _seconds_to_picture(page, sample.click)
        _at_rest(page)
        result["x_ray_drag_ms"] = _window_ms(page)
        result["x_ray_seconds_to_overlay"] = {
            kind: _seconds_to_overlay(page, url, film) for kind, film in _FILMS.items()
        }

        page.goto(url)
        _at_rest(page)
        result["ct_upload"] = _upload(page, files, psutil.Process(process.pid), size)
        page.get_by_role("link", name="Worklist").click()
        page.get_by_test_id("stDataFrame").wait_for()
        _at_rest(page)
        page.get_by_test_id("stDataFrame").click(position={"x": 17, "y": 50}, delay=100)
        _at_rest(page)
        button = page.get_by_role("button", name="Open", exact=True)
        result["ct_seconds_from_open"] = _seconds_to_picture(page, button.click)
        _at_rest(page)
        result["ct_drag_ms"] = _window_ms(page)
        result["ct_wheel_ms"] = _response_ms(page, lambda _: page.mouse.wheel(0, 100))
        result["ct_wheel_held_by_browser_ms"] = round(np.median(page.evaluate("held")), 1)
        # By key, as the peer is. The browser holds drags and wheel turns until its next frame.
        result["ct_scroll_ms"] = _response_ms(page, lambda _: page.keyboard.press("ArrowUp"))
        result["ct_window_ms"] = _response_ms(page, lambda n: page.keyboard.press("12"[n % 2]))
    return result


def _peer(page: Page, volume: Path) -> dict[str, Any]:
    script = str(Path(__file__).with_name("slider_peer.py"))
    command = [sys.executable, "-m", "streamlit", "run", script, str(volume), "--server.port"]
    with running(command) as (url, _):
        page.goto(url)
        page.locator("[data-testid=stImage] img").wait_for()
        _at_rest(page)
        page.evaluate(_TIME_PEER)
        result: dict[str, Any] = {}
        for name, slider in (("ct_scroll_ms", "Slice"), ("ct_window_ms", "Level")):
            page.get_by_role("slider", name=slider).focus()
            result[name] = _response_ms(page, lambda _: page.keyboard.press("ArrowRight"))
    return result


def measure(slices: int = 300) -> dict[str, Any]:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        files, volume = write_series(Path(scratch), slices), Path(scratch, "volume.npy")
        np.save(volume, read_scan(Path(scratch)).pixels_zyx)
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        ours, peer = _ours(page, files, volume.stat().st_size), _peer(page, volume)
    ratios = {name: round(peer[name]["median"] / ours[name]["median"], 1) for name in peer}
    return {"ours": ours, "peer": peer, "ratios": ratios}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=300)
    print(json.dumps(measure(parser.parse_args().slices), indent=2))
