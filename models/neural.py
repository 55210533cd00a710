"""A classifier that is one network, in two parts so that Grad-CAM can look between them."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from models.card import WEIGHTS_FILE
from models.classifier import Cam, Classifier, Evidence, Matrix, Stage
from models.images import Images
from models.network import in_batches, placed, sent
from models.progress import Step, report


class Network(nn.Module):
    """The trunk takes prepared images of any number type, and gives maps with the images' axes."""

    def __init__(self, trunk: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head

    def forward(self, prepared: Tensor) -> Tensor:
        logits: Tensor = self.head(self.trunk(prepared))
        return logits


class AveragePool(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.flatten(2).mean(2)


class NeuralClassifier(Classifier):
    """A family subclasses it to name itself. `facts` are what its `load` needs to rebuild it."""

    def __init__(self, network: Network, blank: float, **facts: Any) -> None:
        self.network, self.blank, self.facts = placed(network), blank, facts
        self.size_bytes = sum(each.nbytes for each in network.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @cached_property
    def stages(self) -> tuple[Stage, Stage]:
        """What runs before and after Grad-CAM's layer, once the weights are final."""
        return self.network.trunk, self.network.head

    def logits(self, images: Images) -> Matrix:
        (trunk, head), done = self.stages, 0

        def step(batch: Tensor) -> Tensor:
            nonlocal done
            report(Step("Scoring", done, len(images)))
            done += len(batch)
            return head(trunk(batch))

        return in_batches(step, images, self.device).cpu().numpy()

    def enlarged(self, maps: Tensor, shape: tuple[int, ...]) -> Tensor:
        mode = "bicubic" if len(shape) == 2 else "trilinear"
        return functional.interpolate(maps[None].contiguous(), shape, mode=mode)[0].relu_()

    def evidence(self, image: NDArray[Any], cam: Cam) -> Evidence:
        logits, maps = cam(*self.stages, sent(image, self.device))
        # Into pinned memory, which is quicker. Fetching the logits waits for that copy too.
        large = self.enlarged(maps, image.shape).to("cpu", non_blocking=True)
        return Evidence(logits.cpu().numpy(), large.numpy())

    def save(self, folder: Path) -> dict[str, Any]:
        tensors = {name: tensor.contiguous() for name, tensor in self.network.state_dict().items()}
        save_file(tensors, folder / WEIGHTS_FILE)
        return self.facts

    def restore(self, folder: Path) -> NeuralClassifier:
        self.network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        return self
