"""The techniques that the admin added: a folder each, with its file and a record of what it is."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from core.home import home
from models.technique import Technique
from models.techniques.onnx import onnx_technique
from models.vendor.description import described

RECORD_FILE = "technique.json"


def own_folder() -> Path:
    return home() / "techniques"


def own_techniques(
    base_named: Callable[[str], Technique], only: str | None = None
) -> tuple[Technique, ...]:
    def read(folder: Path) -> Technique:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        name, file = folder.name, folder / record["file"]
        if "description" in record:
            return onnx_technique(name, file, described(record["description"]))
        base = base_named(record["base"])
        title = f"{name} ({base.title}, own weights)"
        own = replace(base, name=name, title=title, weights=file, backbones=())
        return replace(own, by_default=False, without_gpu=None)

    root = own_folder()
    listed = os.listdir(root) if root.is_dir() else []  # noqa: PTH208 (no Path for each)
    names = [name for name in listed if only in (None, name)]
    return tuple(read(root / n) for n in sorted(names) if (root / n / RECORD_FILE).is_file())
