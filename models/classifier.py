"""What every technique's training gives, and how that is stored. Nothing here loads torch."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.images import Images

if TYPE_CHECKING:
    from torch import Tensor

Matrix = NDArray[np.floating]
Probabilities = Callable[[Matrix], Matrix]
Table = Sequence[Mapping[str, str | float | None]]
type Stage = Callable[[Tensor], Tensor]
# Such as `grad_cam`: from a trunk, a head and one image to logits and a map for each class.
type Cam = Callable[[Stage, Stage, Tensor], tuple[Tensor, Tensor]]
_FACTS_FILE = "classifier.json"


class Evidence(NamedTuple):
    """What one pass over one image gives. Each class has a map of the image's shape."""

    logits: Matrix
    maps: Matrix


class Classifier(ABC):
    family: ClassVar[str]
    """The file in models/techniques whose `load(folder, **facts)` undoes `save`."""
    blank: float
    """The prepared value that its normalisation turns into zero."""
    size_bytes: int
    settings: str = ""
    """What validation chose, in words."""
    tables: Mapping[str, Table] = {}
    """Searches and studies made on the way, by title."""
    needs_calibration: ClassVar[bool] = True

    @abstractmethod
    def logits(self, images: Images) -> Matrix:
        """A case a row, and a column for each label of its lesson."""

    @abstractmethod
    def save(self, folder: Path) -> dict[str, Any]:
        """Writes all it needs to run offline, and returns the facts that `load` will be given."""

    def evidence(self, image: NDArray[Any], cam: Cam) -> Evidence | None:
        """None if it has no gradients."""
        return None


def save_classifier(classifier: Classifier, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    facts = {"family": classifier.family, **classifier.save(folder)}
    (folder / _FACTS_FILE).write_text(json.dumps(facts), encoding="utf-8")


def load_classifier(folder: Path) -> Classifier:
    facts = json.loads((folder / _FACTS_FILE).read_bytes())
    family = import_module(f"models.techniques.{facts.pop('family')}")
    classifier: Classifier = family.load(folder, **facts)
    return classifier
