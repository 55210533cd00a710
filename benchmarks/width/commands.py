"""Commands as whole processes."""

import csv
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import openpyxl

from benchmarks.serving import fresh_home, sign_up
from benchmarks.width import synthetic
from benchmarks.width.home import BENCHMARK, fill_rankings
from benchmarks.width.timing import Timing
from core.decision.matrix_table import matrix_csv
from core.decision.pairwise_table import judgement_csv
from core.evaluation.criteria import decision_matrix
from core.evaluation.predictions_table import predictions_csv
from core.home import home
from services.accounts import signed_in
from services.leaderboard.exports import WORKBOOK, export
from services.leaderboard.standing import Choice

_LAUNCH = Path(__file__).resolve().parents[2] / "launch.py"
_ANSWER_S, _REPEATS = 1, 3


def _seconds(*arguments: object) -> float:
    started = time.perf_counter()
    command = [sys.executable, *map(str, (_LAUNCH, *arguments))]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def _save_both_ways(name: str, table: bytes) -> None:
    (home() / f"{name}.csv").write_bytes(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    header, *rows = csv.reader(table.decode("utf-8-sig").splitlines())
    for row in header, *([first, *map(float, numbers)] for first, *numbers in rows):
        sheet.append(row)
    book.save(home() / f"{name}.xlsx")


def commands(size: synthetic.Size) -> Iterator[Timing]:
    with fresh_home():
        admin = signed_in(sign_up(experts=0)[0])
        assert admin
        fill_rankings(size)
        (home() / WORKBOOK).write_bytes(export(admin, Choice(BENCHMARK), WORKBOOK))
        predictions = synthetic.predictions(size.techniques)
        (home() / "predictions.csv").write_bytes(predictions_csv(predictions))
        _save_both_ways("matrix", matrix_csv(decision_matrix(predictions)))
        for expert in range(size.experts):
            _save_both_ways(f"expert-{expert}", judgement_csv(synthetic.judgement(expert)))
        for command, files in ("rank", "matrix"), ("weights", "expert-*"):
            for suffix in "csv", "xlsx":
                tables = sorted(home().glob(f"{files}.{suffix}"))
                seconds = median(_seconds(command, *tables) for _ in range(_REPEATS))
                yield Timing(f"`{command}`, {suffix}", seconds, _ANSWER_S)
        scored = "score", home() / "predictions.csv", "--task", synthetic.KIND
        yield Timing("`score`", _seconds(*scored))
        yield Timing("`score --rank`", _seconds(*scored, "--rank"))
        yield Timing("`recompute`", _seconds("recompute", home() / WORKBOOK))
        for command in "techniques", "runs", "recover-admin", "--help":
            yield Timing(f"`{command}`", _seconds(command))


def audit(size: synthetic.Size) -> Iterator[Timing]:
    with fresh_home():
        files = synthetic.write_labels(cohort := home() / "Synthetic", size.images, ".png")
        for file, picture in zip(files, synthetic.pictures(size.images), strict=True):
            picture.save(file, compress_level=0)
        yield Timing("`audit`, with an empty cache", _seconds("audit", cohort))
