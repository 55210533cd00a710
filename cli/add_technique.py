"""`chestrank add-technique` and `remove-technique`: a vendor's model, or your own weights."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_text
from core.errors import ChestrankError

_Name = Annotated[str, typer.Argument(help="What `--technique` calls it.")]


def _read_description(file: Path) -> Any:
    parse = json.loads if file.suffix.casefold() == ".json" else tomllib.loads
    try:
        return parse(file.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ChestrankError(f"{file} is not valid TOML or JSON: {error}.") from None


def add_technique(
    name: _Name,
    file: Annotated[Path, typer.Argument(help="An ONNX or a safetensors file.")],
    description: Annotated[
        Path | None, typer.Option(help="For ONNX: its input and labels, in TOML or JSON.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="For safetensors: the network, as resnet50 or timm:NAME.")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Add a vendor's ONNX model, or a network that starts from your own weights."""
    from models.vendor.description import described
    from services.own_techniques import store_onnx, store_weights
    from services.trail import Action, Nobody, note_alone

    if description and not base:
        name = store_onnx(name, file, described(_read_description(description)))
    elif base and not description:
        name = store_weights(name, file, base)
    else:
        raise ChestrankError("Give either --description for ONNX, or --base for safetensors.")
    note_alone(Nobody.COMMAND_LINE, Action.UPLOADED, f"technique {name}")
    if as_json:
        print_json({"added": name})
    else:
        print_text(f"Added {name}. Benchmark it with --technique {name}.")


def remove_technique(name: _Name, home: Home = None, as_json: AsJson = False) -> None:
    """Remove a technique that you added. Its leaderboards stay."""
    from services.own_techniques import discard
    from services.trail import Action, Nobody, note_alone

    discard(name)
    note_alone(Nobody.COMMAND_LINE, Action.DELETED, f"technique {name}")
    if as_json:
        print_json({"removed": name})
    else:
        print_text(f"Removed {name}.")
