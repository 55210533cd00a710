"""How long an expert waits for new weights, while a whole panel answers and a model trains.

The experts are simulated: each speaks to a real server over its websocket, as a browser does, and
answers at random. The model is a ResNet-18 that trains on synthetic images with every core.
A wait runs from sending the answer to the end of the page's update, without the browser's drawing.
Run `python -m benchmarks.answers`.
"""

import argparse
import asyncio
import json
import multiprocessing
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import numpy as np
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.serving import fresh_home, serving, sign_up
from services import accounts

_THINKING_S = (1.0, 3.0)


def _train(started: Event) -> None:
    import torch
    from torchvision.models import resnet18

    network = resnet18(num_classes=3)
    optimiser = torch.optim.Adam(network.parameters())
    images, labels = torch.rand(8, 3, 224, 224), torch.randint(3, (8,))
    while True:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(images), labels).backward()
        optimiser.step()
        started.set()


@contextmanager
def _training() -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_train, args=(started := context.Event(),))
    process.start()
    try:
        assert started.wait(300), "The training did not start."
        yield
        assert process.is_alive(), "The training stopped early."
    finally:
        process.kill()


async def _rerun(page: ClientConnection, request: BackMsg) -> tuple[list[BackMsg], str]:
    """The requests that the page's answer buttons would send, and its progress text."""
    await page.send(request.SerializeToString())
    taps: list[BackMsg] = []
    progress = ""
    while True:
        message = ForwardMsg.FromString(await page.recv(decode=False))
        if message.HasField("script_finished"):
            return taps, progress
        element = message.delta.new_element
        progress = element.progress.text or progress
        if "answer-" in element.button.id:
            taps.append(tap := BackMsg())
            tap.rerun_script.widget_states.widgets.add(id=element.button.id, trigger_value=True)


async def _expert(url: str, token: str, seed: int, answers: int) -> list[float]:
    choices, waits = random.Random(seed), []
    cookie = {"Cookie": f"{accounts.SIGN_IN_COOKIE}={token}"}
    async with connect(url, additional_headers=cookie, proxy=None) as page:
        taps, _ = await _rerun(page, BackMsg(rerun_script=ClientState()))
        for answered in range(1, answers + 1):
            await asyncio.sleep(choices.uniform(*_THINKING_S))
            started = time.perf_counter()
            taps, progress = await _rerun(page, choices.choice(taps))
            waits.append(time.perf_counter() - started)
            assert progress.startswith(f"{answered} of"), "An answer was not saved."
    return waits


def latency(experts: int = 20, answers: int = 14) -> dict[str, float]:
    """Each expert gives up to 14 of the 15 binary answers, one every 1 to 3 seconds."""

    async def panel(url: str) -> list[list[float]]:
        return await asyncio.gather(*(_expert(url, t, n, answers) for n, t in enumerate(tokens)))

    with fresh_home(), serving() as (url, _), _training():
        tokens = sign_up(experts)[1:]
        waits_ms = 1000 * np.ravel(asyncio.run(panel(f"ws{url[4:]}/_stcore/stream")))
    median, p95 = np.percentile(waits_ms, [50, 95]).round(1).tolist()
    return {"experts": experts, "answers": len(waits_ms), "median_ms": median, "p95_ms": p95}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experts", type=int, default=20)
    print(json.dumps(latency(parser.parse_args().experts), indent=2))
