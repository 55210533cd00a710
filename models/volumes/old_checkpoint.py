"""Reads a checkpoint from before PyTorch 1.6, which torch itself opens only by running its code.

The file holds three pickled headers, the pickled object, a pickled list of its storages' keys, and
then each storage as a 64-bit count and that many values.
"""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import torch

_TYPES = {"FloatStorage": torch.float32, "HalfStorage": torch.float16, "LongStorage": torch.int64}


class _Outline(pickle.Unpickler):
    """Gives plain data alone. A tensor becomes its storage's key, and its place in it."""

    def __init__(self, file: BinaryIO, types: dict[str, torch.dtype]) -> None:
        super().__init__(file)
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        if module == "collections" and name in ("OrderedDict", "Counter"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda key, offset, shape, strides, *_: (key, shape, strides, offset)
        if module == "torch" and name in _TYPES:
            return name
        raise pickle.UnpicklingError(f"It calls {module}.{name}.")

    def persistent_load(self, saved: Any) -> Any:
        _, kind, key, *_ = saved
        self._types[key] = _TYPES[kind]
        return key


def old_state_dict(file: BinaryIO) -> dict[str, torch.Tensor]:
    types: dict[str, torch.dtype] = {}
    *_, saved, keys = [_Outline(file, types).load() for _ in range(5)]
    storages = {}
    for key in keys:
        size = int.from_bytes(file.read(8), "little") * types[key].itemsize
        if len(values := bytearray(file.read(size))) < size:
            raise EOFError
        storages[key] = torch.frombuffer(values, dtype=types[key])
    state = saved.get("state_dict", saved)
    return {name: storages[key].as_strided(*place) for name, (key, *place) in state.items()}
