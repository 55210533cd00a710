"""The one training loop: streamed and balanced batches, the best epoch kept, and resumable."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer, lr_scheduler

from core.disk import whole_file
from core.errors import ChestrankError
from models.network import in_batches, placed, sent, within_memory
from models.pace import half_precision, loaded_ahead, recorded_for_training, repeatable
from models.progress import Epoch, Step, report
from models.technique import Lesson


@dataclass(frozen=True)
class Recipe:
    optimiser: Callable[[nn.Module], Optimizer]
    epochs: int
    batch: int
    cpu_batch: int | None = None  # held at once on a CPU, where running out of memory is fatal
    patience_epochs: float = math.inf  # stops after so many without a lower validation loss
    plateau_epochs: int | None = None  # cuts the rate tenfold after so many
    one_cycle: bool = False  # warms the rate up, then lowers it to nothing
    augment: Callable[[Tensor], Tensor] = lambda images: images  # sees training images only
    smoothing: float = 0.0  # of classes; without it, overconfidence makes a better epoch look worse
    binary_loss: bool = False  # even where each case has one class
    recorded: bool = False  # as CUDA graphs, on a GPU


def adam_by_part(rates: Mapping[str, float]) -> Callable[[nn.Module], Optimizer]:
    """Each named part of the network learns at its own rate."""
    return lambda network: torch.optim.Adam(
        [{"params": network.get_submodule(k).parameters(), "lr": v} for k, v in rates.items()],
        fused=True,
    )


def draw_chances(targets: NDArray[np.bool_], *, exclusive: bool) -> Tensor:
    """Each class is drawn equally often. Findings overlap, so they are evened out only halfway."""
    classes = np.column_stack([targets, ~targets.any(1)])
    rarity = (classes / classes.sum(0).clip(1)).max(1)
    return torch.tensor(rarity if exclusive else np.sqrt(rarity))


def checkpoint_file(lesson: Lesson, technique: str) -> Path:
    return lesson.workspace / f"{hashlib.sha256(technique.encode()).hexdigest()[:16]}.checkpoint"


class _Training:
    def __init__(self, network: nn.Module, lesson: Lesson, recipe: Recipe) -> None:
        self.network, self.lesson, self.recipe = network, lesson, recipe
        self.device = next(network.parameters()).device
        self.epochs = lesson.epochs or recipe.epochs
        self.batches = math.ceil(len(lesson.train.targets) / recipe.batch)
        self.fitting = (self.device.type == "cpu" and recipe.cpu_batch) or recipe.batch
        half = half_precision(network, self.device)
        placed(network, self.device, half=half is not None)
        self.mixed = partial(torch.autocast, self.device.type, half, enabled=half is not None)
        self.scaler = torch.GradScaler(self.device.type, enabled=half is torch.float16)
        self.optimiser = recipe.optimiser(network)
        self.peak_rates = [group["lr"] for group in self.optimiser.param_groups]
        self.plateau = lr_scheduler.ReduceLROnPlateau(
            self.optimiser, patience=recipe.plateau_epochs or self.epochs
        )
        self.curve: list[Epoch] = []
        self.best: dict[str, Any] = {}
        self.recording: nn.Module | None = None

    @property
    def best_epoch(self) -> int:
        return int(np.argmin([epoch.validation_loss for epoch in self.curve])) + 1

    @property
    def finished(self) -> bool:
        stale = len(self.curve) - self.best_epoch if self.curve else 0
        return len(self.curve) >= self.epochs or stale >= self.recipe.patience_epochs

    def loss(self, logits: Tensor, targets: NDArray[np.bool_]) -> Tensor:
        wanted = sent(targets, self.device).float()
        if self.lesson.exclusive and not self.recipe.binary_loss:
            smoothing = self.recipe.smoothing
            return functional.cross_entropy(logits.float(), wanted, label_smoothing=smoothing)
        return functional.binary_cross_entropy_with_logits(logits.float(), wanted)

    def forward(self, shown: Tensor) -> Tensor:
        """A recording writes over its gradients, so it cannot sum those of a batch's parts."""
        network = self.network
        if self.recipe.recorded and shown.is_cuda and len(shown) == self.recipe.batch:
            network = self.recording = self.recording or recorded_for_training(
                network, shown, self.mixed
            )
        with self.mixed():
            logits: Tensor = network(shown)
        return logits

    def gradients(self, images: NDArray[Any], targets: NDArray[np.bool_], at_once: int) -> Tensor:
        """Summed over parts of the batch, where the whole does not fit the GPU.

        The loss stays on the device, since to read it would be to wait for the GPU.
        """
        self.optimiser.zero_grad()
        parts, total = math.ceil(len(images) / at_once), torch.zeros((), device=self.device)
        for some, wanted in zip(
            *(np.array_split(a, parts) for a in (images, targets)), strict=True
        ):
            logits = self.forward(self.recipe.augment(sent(some, self.device)))
            loss = self.loss(logits, wanted) * (len(some) / len(images))
            self.scaler.scale(loss).backward()
            total += loss.detach()
        return total

    def epoch(self) -> None:
        # Seeded afresh, so that a resumed training goes as an unbroken one would.
        torch.manual_seed(self.lesson.seed * 1_000_003 + len(self.curve))
        train, validation = self.lesson.train, self.lesson.validation
        chances = draw_chances(train.targets, exclusive=self.lesson.exclusive)
        drawn = torch.multinomial(chances, self.batches * self.recipe.batch, replacement=True)
        batches = np.split(drawn.numpy(), self.batches)
        loaded = zip(batches, loaded_ahead(train.images, batches), strict=True)
        steps, losses = self.epochs * self.batches, []
        self.network.train()
        for step, (rows, images) in enumerate(loaded, len(self.curve) * self.batches):
            report(Step("Training", step, steps, self.curve))
            if self.recipe.one_cycle:
                share = min((step + 1) / (0.1 * steps), (1 + math.cos(math.pi * step / steps)) / 2)
                for group, peak in zip(self.optimiser.param_groups, self.peak_rates, strict=True):
                    group["lr"] = peak * share
            work = partial(self.gradients, images, train.targets[rows])
            loss, self.fitting = within_memory(work, self.fitting)
            self.scaler.step(self.optimiser)
            self.scaler.update()
            losses.append(loss)
        with self.mixed():
            logits = in_batches(self.network.eval(), validation.images, self.device)
        learnt, held = torch.stack(losses).mean(), self.loss(logits, validation.targets)
        self.curve.append(Epoch(learnt.item(), held.item()))
        if not np.isfinite(astuple(self.curve[-1])).all():
            raise ChestrankError(f"Training diverged in epoch {len(self.curve)}. Try another seed.")
        self.plateau.step(self.curve[-1].validation_loss)
        if self.best_epoch == len(self.curve):
            self.best = copy.deepcopy(self.network.state_dict())

    def save(self, file: Path) -> None:
        parts = (
            {} if self.finished else {key: part.state_dict() for key, part in self.parts.items()}
        )
        state = {"curve": [*map(astuple, self.curve)], "best": self.best, "parts": parts}
        with whole_file(file) as written:
            torch.save(state, written)

    def resume(self, file: Path) -> None:
        state = torch.load(file, self.device, weights_only=True)
        self.curve, self.best = [Epoch(*losses) for losses in state["curve"]], state["best"]
        for key, saved in state["parts"].items():
            if saved:  # a scaler that was not in use has nothing
                self.parts[key].load_state_dict(saved)

    @property
    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("network", "optimiser", "plateau", "scaler")}


def train_network(
    network: nn.Module, lesson: Lesson, recipe: Recipe, checkpoint: Path | None = None
) -> str:
    """Trains where the network lies, leaves it at its best epoch, and says which that was."""
    training = _Training(network, lesson, recipe)
    # An ensemble and its member may be under way at once. The second takes the first's result.
    turn = FileLock(checkpoint.with_suffix(".lock")) if checkpoint else nullcontext()
    with turn, repeatable(network):
        if checkpoint and checkpoint.exists():
            training.resume(checkpoint)
        while not training.finished:
            training.epoch()
            if checkpoint:
                training.save(checkpoint)
    report(Step("Training", 1, 1, training.curve))
    network.zero_grad()
    placed(network, training.device).load_state_dict(training.best)
    return f"epoch {training.best_epoch} of {len(training.curve)}"
