"""Checks the fast paths against the eager model in single precision, on a whole folder of scans.

python -m benchmarks.agreement FOLDER [KEPT MODEL]
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from core.imaging.intake import each_scan
from core.imaging.scan import Scan
from models.card import SHIPPED_XRAY_MODEL, ModelCard
from models.ensemble import Ensemble
from models.kept import KeptModel
from models.neural import NeuralClassifier
from models.reader import read_with
from models.reading import Reading
from services.model_shelf import model_named

_TOLERANCE = 1e-3


def _both_ways(card: ModelCard) -> Callable[[Scan], tuple[Reading, Reading]]:
    if card.is_shipped:  # it draws heat maps in torch
        return lambda scan: (read_with(card, scan, heat=False), read_with(card, scan))
    fast, eager = KeptModel(card), KeptModel(card)
    whole = eager.model.classifier
    for each in whole.members if isinstance(whole, Ensemble) else [whole]:
        if isinstance(each, NeuralClassifier):
            each.stages = each.network.trunk, each.network.head
    return lambda scan: (fast.read(scan, [0]), eager.read(scan, [0], heat=False))


def main(folder: str, model: str = SHIPPED_XRAY_MODEL) -> None:
    read, differences, other_calls = _both_ways(model_named(model)), [], 0
    for found in each_scan([Path(folder)], []):
        fast, eager = read(found.scan)
        other_calls += (fast.call, fast.reason) != (eager.call, eager.reason)
        gaps = (abs(score - fast.scores.get(label, 0)) for label, score in eager.scores.items())
        differences.append(max(gaps, default=0))
    largest = max(differences)
    print(json.dumps({"scans": len(differences), "other_calls": other_calls, "largest": largest}))
    if other_calls or largest > _TOLERANCE:
        raise SystemExit("The fast path disagrees with the eager model.")


if __name__ == "__main__":
    main(*sys.argv[1:])
