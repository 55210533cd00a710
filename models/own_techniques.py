"""The techniques that the admin added: a folder each, with its file and a record of what it is."""

import json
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


def own_techniques(base_named: Callable[[str], Technique]) -> tuple[Technique, ...]:
    def read(folder: Path) -> Technique:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        name, file = folder.name, folder / record["file"]
        if "description" in record:
            return onnx_technique(name, file, described(record["description"]))
        base = base_named(record["base"])
        title = f"{name} ({base.title}, own weights)"
        own = replace(base, name=name, title=title, weights=file, backbones=())
        return replace(own, by_default=False, without_gpu=None)

    return tuple(read(file.parent) for file in sorted(own_folder().glob(f"*/{RECORD_FILE}")))
