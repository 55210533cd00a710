"""Adds and removes a vendor's ONNX model, or a network with weights from a file."""

import io
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from core.errors import ChestrankError
from core.store.files import move, new_id, sync_tree
from core.store.scratch import discard_folder, scratch
from core.tables.rows import Source
from core.upload import Upload
from models.catalogue import all_techniques, base_named, built_in_techniques
from models.own_techniques import RECORD_FILE, own_folder, own_techniques
from models.technique import Technique
from models.vendor.description import Description
from services.roles import Account, Role
from services.runs.records import resumable_with_work_of
from services.trail import Action, note_alone
from services.workers import Worker, WorkerCrashError

MAX_MODEL_BYTES = 2 << 30
_CHECK_SECONDS = 300
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")
# torch.save writes a zip of pickles, or else one bare pickle.
_PICKLE = re.compile(rb"PK\x03\x04|\x80[\x02-\x05](?!.{6}\{)", re.DOTALL)


def list_techniques(actor: Account) -> tuple[tuple[Technique, ...], tuple[Technique, ...]]:
    """Those added, and those built in."""
    actor.require(Role.ADMIN)
    return own_techniques(base_named), built_in_techniques()


def _free_name(text: str) -> str:
    name = text.strip().casefold()
    if not _NAME.fullmatch(name):
        raise ChestrankError("Name the technique with up to 40 letters, digits and hyphens.")
    if any(technique.name == name for technique in all_techniques()):
        raise ChestrankError(f"There is a technique {name} already. Choose another name.")
    if run := resumable_with_work_of(name):
        raise ChestrankError(
            f"The run {run.plan.name} can go on, and holds results of an earlier technique {name}. "
            "Choose another name, or remove that run."
        )
    return name


def _copy(source: Source, file: Path) -> None:
    with io.BytesIO(source.data) if isinstance(source, Upload) else source.open("rb") as given:
        if _PICKLE.match(given.read(9)):
            raise ChestrankError(
                "The file is a pickle or a zip, such as a .pth. Opening one can run any program, "
                "so it was not read. Convert it to safetensors or ONNX where it was made."
            )
        if given.seek(0, io.SEEK_END) > MAX_MODEL_BYTES:
            raise ChestrankError(f"A model may take {MAX_MODEL_BYTES >> 30} GB. Use a smaller one.")
        given.seek(0)
        with file.open("wb") as kept:
            shutil.copyfileobj(given, kept)


@contextmanager
def _adding(name: str, source: Source, suffix: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Gives the copied file and a record to complete. The technique appears whole or not at all."""
    with scratch() as folder:
        # Workers cache weights by path, so a name that is used again gets another file name.
        file = folder / (new_id() + suffix)
        _copy(source, file)
        record = {"file": file.name}
        yield file, record
        file.with_name(RECORD_FILE).write_text(json.dumps(record), encoding="utf-8")
        sync_tree(folder)
        move(folder, own_folder() / _free_name(name))


def _in_own_worker[T](check: Callable[[], T]) -> T:
    worker = Worker()
    try:
        return worker.start(check).result(_CHECK_SECONDS)
    except TimeoutError, WorkerCrashError:
        raise ChestrankError(
            f"Trying the model crashed, or took over {_CHECK_SECONDS // 60} minutes. "
            "Export it again, or free some memory."
        ) from None
    finally:
        worker.stop()


def _check_onnx(file: Path, description: Description) -> Description:
    from models.vendor.check import check_onnx

    return check_onnx(file, description)


def store_onnx(name: str, source: Source, description: Description) -> str:
    """For the command line, where whoever can write the home folder is the admin."""
    with _adding(name := _free_name(name), source, ".onnx") as (file, record):
        completed = _in_own_worker(partial(_check_onnx, file, description))
        record["description"] = completed.model_dump()
    return name


def store_weights(name: str, source: Source, base_name: str) -> str:
    base = base_named(base_name.strip().casefold())
    if base.check_weights is None:
        raise ChestrankError(f"{base.name} starts from no weights. Choose a pretrained network.")
    with _adding(name := _free_name(name), source, ".safetensors") as (file, record):
        _in_own_worker(partial(base.check_weights, file))
        record["base"] = base.name
    return name


def discard(name: str) -> None:
    """Its leaderboards stay, and so does any copy of it in the reading room."""
    own = [technique.name for technique in own_techniques(base_named)]
    if (name := name.casefold()) not in own:
        raise ChestrankError(f"No technique {name!r} was added. Added: {', '.join(own) or 'none'}.")
    discard_folder(own_folder() / name)


def add_onnx(actor: Account, name: str, upload: Upload, description: Description) -> str:
    actor.require(Role.ADMIN)
    name = store_onnx(name, upload, description)
    note_alone(actor, Action.UPLOADED, f"technique {name}")
    return name


def add_weights(actor: Account, name: str, upload: Upload, base_name: str) -> str:
    actor.require(Role.ADMIN)
    name = store_weights(name, upload, base_name)
    note_alone(actor, Action.UPLOADED, f"technique {name}")
    return name


def remove_technique(actor: Account, name: str) -> None:
    actor.require(Role.ADMIN)
    discard(name)
    note_alone(actor, Action.DELETED, f"technique {name}")
