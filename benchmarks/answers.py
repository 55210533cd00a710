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
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import numpy as np

from benchmarks.clients.people import Expert
from benchmarks.clients.tab import open_tab
from benchmarks.serving import fresh_home, serving, sign_up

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


async def _waits(url: str, expert: Expert, answers: int) -> list[float]:
    waits = []
    async with open_tab(url, expert.token) as tab:
        for _ in range(answers):
            await asyncio.sleep(expert.choices.uniform(*_THINKING_S))
            started = time.perf_counter()
            await expert.answer(tab)
            waits.append(time.perf_counter() - started)
    return waits


def latency(experts: int = 20, answers: int = 14) -> dict[str, float]:
    """Each expert gives up to 14 of the 15 binary answers, one every 1 to 3 seconds."""

    async def panel(url: str) -> list[list[float]]:
        return await asyncio.gather(*(_waits(url, expert, answers) for expert in people))

    with fresh_home(), serving() as (url, _), _training():
        people = [Expert(token, seed) for seed, token in enumerate(sign_up(experts)[1:])]
        waits_ms = 1000 * np.ravel(asyncio.run(panel(url)))
        assert not any(expert.lost() for expert in people), "An answer was not saved."
    median, p95 = np.percentile(waits_ms, [50, 95]).round(1).tolist()
    return {"experts": experts, "answers": len(waits_ms), "median_ms": median, "p95_ms": p95}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experts", type=int, default=20)
    print(json.dumps(latency(parser.parse_args().experts), indent=2))
