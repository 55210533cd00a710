"""Finds a timm network's ImageNet weights. Those already on this machine cost no request."""

from errno import ENOSPC
from pathlib import Path

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from core.errors import ChestrankError
from core.home import home

_FILE = "model.safetensors"


def known(backbone: str) -> str:
    if not timm.is_model(backbone) or ":" in backbone:
        raise ChestrankError(f"timm has no network {backbone!r}. Check its spelling.")
    return backbone


def _repository(backbone: str) -> str:
    """timm's name for it, which spells out the default tag: resnet18 is timm/resnet18.a1_in1k."""
    try:
        facts = timm.get_pretrained_cfg(known(backbone))
    except RuntimeError as error:
        raise ChestrankError(f"timm has no weights {backbone!r}. Check the tag.") from error
    if facts is None or facts.hf_hub_id is None:
        raise ChestrankError(f"timm publishes no weights for {backbone}. Add them from a file.")
    return facts.hf_hub_id


def fetched_file(backbone: str) -> Path:
    """Where `chestrank fetch` keeps it."""
    return home() / "backbones" / f"{_repository(backbone).partition('/')[2]}.safetensors"


def backbone_file(backbone: str, download_to: Path | None = None) -> Path:
    """From the home folder, or Hugging Face's cache, or else the hub, by default into its cache."""
    if (fetched := fetched_file(backbone)).is_file():
        return fetched
    if isinstance(cached := try_to_load_from_cache(_repository(backbone), _FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(_repository(backbone), _FILE, cache_dir=download_to))
    except Exception as error:  # the hub's client lets those of its HTTP library through
        if isinstance(error, OSError) and error.errno == ENOSPC:
            raise ChestrankError(f"The disk has no room for {backbone}. Free some.") from error
        raise ChestrankError(
            f"The weights of {backbone} could not be fetched from huggingface.co. Check the "
            "connection, bring them with `chestrank fetch`, or add the weights from a file."
        ) from error
