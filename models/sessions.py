"""Runs ONNX graphs on the CPU. Loads no torch."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

INPUT = "films"


def open_session(graph: bytes, threads: int, weights: Mapping[str, NDArray[Any]]) -> Any:
    """`weights` are those that the graph only names. With 0 threads, it takes one a core."""
    # ONNX Runtime reports to Microsoft unless this is set before it starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    # Its threads spin between layers, which is quicker, but must not hold a core afterwards.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values())]
    if values:
        options.add_external_initializers([*weights], values)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class FilmGraph:
    """One of our own networks, as `models.export` wrote it. Threads may share it.

    It takes film by film, which is faster than batches and makes no answer depend on the others.
    """

    def __init__(self, graph: bytes, weights: Mapping[str, NDArray[Any]]) -> None:
        # The sessions read these in place.
        floats = {name: np.asarray(each, np.float32, order="C") for name, each in weights.items()}
        self._session = cache(lambda threads: open_session(graph, threads, floats))

    def __call__(self, films_nyx: NDArray[Any], threads: int) -> NDArray[np.float32]:
        """The threads share one film, or each take their own."""
        given = [{INPUT: film[None].astype(np.float32)} for film in films_nyx]
        if len(given) == 1:
            return np.asarray(self._session(threads).run(None, given[0])[0])
        with ThreadPoolExecutor(threads) as pool:
            answers = pool.map(partial(self._session(1).run, None), given)
            return np.concatenate([answer for (answer,) in answers])
