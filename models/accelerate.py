"""Faster forms of a network that has finished learning. They give no gradients."""

import copy
import logging
from functools import cache, partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from models.classifier import Stage
from models.network import placed, rehearse
from models.sessions import FilmGraph

_AGREEMENT = 1e-4  # of the largest value
_WARM_UPS = 3
# By architecture and film size. These hold no weights, so all folds share them.
_exported: dict[tuple[str, torch.Size], bytes] = {}


def _in_onnx_runtime(network: nn.Module, architecture: str, shape_yx: torch.Size) -> Stage:
    from models.export import export, weights_of

    if (architecture, shape_yx) not in _exported:
        _exported[architecture, shape_yx] = export(network, shape_yx)
    weights = {name: each.numpy() for name, each in weights_of(network).items()}
    graph = FilmGraph(_exported[architecture, shape_yx], weights)
    return lambda films_nyx: torch.from_numpy(graph(films_nyx.numpy(), torch.get_num_threads()))


def _as_cuda_graph(network: nn.Module, given: Tensor) -> Stage:
    """One film keeps a GPU waiting on each layer's launch, so those are recorded and replayed."""
    # cuBLAS and cuDNN set themselves up for each stream, which they may not do in a recording.
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UPS):
            rehearse(network, given)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        answer: Tensor = network(given)

    def run(films_nyx: Tensor) -> Tensor:
        if films_nyx.shape != given.shape:
            answers: Tensor = network(films_nyx)
            return answers
        given.copy_(films_nyx)
        graph.replay()
        return answer.clone()

    return run


@torch.no_grad()
def _recorded(network: nn.Module, architecture: str, shape_yx: torch.Size) -> Stage:
    """Users may name any timm network. One that cannot be recorded faithfully runs as it is."""
    noise = torch.rand(1, *shape_yx, generator=torch.Generator().manual_seed(0))
    film = (255 * noise).to(next(network.parameters()).device)
    expected, why = network(film), "its answers differ"
    try:
        if film.is_cuda:
            fast = _as_cuda_graph(network, torch.zeros_like(film))
        else:
            fast = _in_onnx_runtime(network, architecture, shape_yx)
        if (fast(film) - expected).abs().max() <= _AGREEMENT * expected.abs().max():
            return fast
    except Exception as error:  # the exporter's and the runtime's errors share no narrower base
        why = str(error)
    logging.getLogger(__name__).warning("%s runs unrecorded, so slower: %.200s", architecture, why)
    return network.forward


def for_films(network: nn.Module, architecture: str) -> Stage:
    """It is recorded when it first meets films of a size."""
    at_size = cache(partial(_recorded, network, architecture))
    return lambda films_nyx: at_size(films_nyx.shape[1:])(films_nyx)


class _FoldedConv(nn.Module):
    def __init__(self, conv: nn.Conv3d, norm: nn.BatchNorm3d) -> None:
        super().__init__()
        self.conv = fuse_conv_bn_eval(conv, norm)

    def forward(self, maps: Tensor) -> Tensor:
        conv = self.conv
        if maps.is_cuda or not torch.backends.mkldnn.is_available():
            return conv.forward(maps)
        # Left to choose, torch takes a slower kernel for the deep layers of a single volume.
        geometry = tuple(map(int, conv.padding)), conv.stride, conv.dilation, conv.groups
        return torch.mkldnn_convolution(maps, conv.weight, conv.bias, *geometry)


def for_volumes(resnet: nn.Module) -> Stage:
    """A copy with each batch norm folded into the convolution that is listed before it."""
    folded = copy.deepcopy(resnet).eval()
    for parent in [*folded.modules()]:
        for (name, conv), (next_name, norm) in pairwise([*parent.named_children()]):
            if isinstance(conv, nn.Conv3d) and isinstance(norm, nn.BatchNorm3d):
                parent.add_module(name, _FoldedConv(conv, norm))
                parent.add_module(next_name, nn.Identity())
    return placed(folded, next(resnet.parameters()).device)
