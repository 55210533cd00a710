"""Brings pretrained backbones into the home folder, after which no run needs a network."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from core.home import home
from core.store.files import writing
from models.catalogue import all_techniques, technique_named
from models.hub import backbone_file, fetched_file


def backbones_of(techniques: Sequence[str]) -> list[str]:
    """With none named, those of every listed technique."""
    chosen = [*map(technique_named, techniques)] or all_techniques()
    return list(dict.fromkeys(backbone for each in chosen for backbone in each.backbones))


def fetch_backbone(backbone: str) -> Path:
    if not (kept := fetched_file(backbone)).is_file():
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            TemporaryDirectory() as downloads,
            backbone_file(backbone, Path(downloads)).open("rb") as source,
            writing(kept) as copy,
        ):
            shutil.copyfileobj(source, copy)
    return kept
