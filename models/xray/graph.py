"""The shipped X-ray model's scores without torch, whose import outlasts hundreds of readings.

It runs on the CPU even beside a GPU, as decoding a full-size film takes about as long.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy.special import softmax

from models.card import WEIGHTS_FILE
from models.film import Films
from models.sessions import FilmGraph

GRAPH_FILE = "graph.onnx"


class XrayGraph:
    def __init__(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS_FILE)
        self._graph = FilmGraph((folder / GRAPH_FILE).read_bytes(), weights)

    def probabilities(self, film_yx: Films) -> list[float] | None:
        """None for anything but a chest film."""
        (answer,) = self._graph(film_yx[None], threads=1)
        return [*map(float, softmax(answer[:-1].astype(np.float64)))] if answer[-1] else None
