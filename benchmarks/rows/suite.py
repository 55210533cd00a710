"""5 techniques × 5 folds on 120 X-rays, from a cold cache, each side as a whole process."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from benchmarks.race import DATA, Result, race
from core.home import DATABASE_VARIABLE, HOME_VARIABLE
from services.executors.addresses import SCHEDULER_VARIABLE

TARGET = 5.0
_FILMS = 120  # as many as let the peer finish within the row's time on two cores
_BACKBONES = "resnet18.a1_in1k", "densenet121.ra_in1k", "mobilenetv3_large_100.ra_in1k"
_ROOT = Path(__file__).parents[2]

Calls = dict[str, list[str]]


def _write_cohort(table: Path, films: int) -> None:
    """A third from each class, each of another patient."""
    source = DATA / "xray" / "radiography3"
    cases = pd.read_csv(source / "labels.csv").drop_duplicates("group")
    cases = cases.groupby("label").sample(films // 3, random_state=0)
    for image in cases["image"]:
        (table.parent / image).parent.mkdir(parents=True, exist_ok=True)
        (table.parent / image).write_bytes((source / image).read_bytes())
    cases[["image", "label", "group", "source"]].to_csv(table, index=False)


def _share_that_differs(ours: Calls, theirs: Calls) -> float:
    """Of the calls of the technique on which the two agree least."""
    return max(float(np.not_equal(ours[name], theirs[name]).mean()) for name in theirs)


def run(films: int = _FILMS) -> Result:
    """Both times hold the imports, decoding, training and scoring. Ours also holds what the peer
    leaves out: the audit, saving and timing the models, the store, and the ranking's bootstrap."""
    for repository in (f"timm/{backbone}" for backbone in _BACKBONES):
        if not try_to_load_from_cache(repository, "model.safetensors"):
            hf_hub_download(repository, "model.safetensors")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_cohort(table := folder / "cohort" / "labels.csv", films)
        settings = {HOME_VARIABLE: str(folder / "home"), "HF_HUB_OFFLINE": "1"}
        settings |= {DATABASE_VARIABLE: "", SCHEDULER_VARIABLE: ""}

        def python(*arguments: str | Path) -> None:
            command, environment = [sys.executable, *arguments], os.environ | settings
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

        def ours() -> Calls:
            options = "--task", "multi-class", "--folds", "5", "--export"
            python(_ROOT / "launch.py", "benchmark", table, *options, folder / "out")
            made = pd.read_csv(folder / "out" / "predictions.csv").groupby("technique")
            return {name: own["prediction"].tolist() for name, own in made}

        def theirs() -> Calls:
            (cases,) = folder.glob("home/runs/*/cases-*.json")  # the folds that ours has drawn
            splits, calls = folder / "splits.json", folder / "calls.json"
            splits.write_text(json.dumps(json.loads(cases.read_bytes())["splits"]))
            python(_ROOT / "benchmarks" / "suite_peer.py", table, splits, calls)
            return dict(json.loads(calls.read_bytes()))

        return race(
            ours,
            {"a plain loop": theirs},
            difference=_share_that_differs,
            tolerance=0.03,
            rounds=1,
            warm_ups=0,
        )


if __name__ == "__main__":  # on so many films, where the fixed costs weigh less
    result = run(int(sys.argv[1]))
    print(json.dumps({"ratios": result.ratios} | asdict(result)))
