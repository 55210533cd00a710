"""Writes a network as an ONNX graph that only names its weights, so that they stay in one file."""

import io
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from models.film import FILM_SIDE
from models.sessions import INPUT

_OPSET = 20


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    return {name: each for name, each in network.state_dict().items() if each.is_floating_point()}


def _antialiased_resize(graph: Any, images: Any, sides: Any, *_options: Any) -> Any:
    """ONNX has this operator, but the exporter does not know it."""
    unused = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
    options = {"mode_s": "linear", "antialias_i": 1, "exclude_outside_i": 1, "axes_i": [2, 3]}
    return graph.op("Resize", images, unused, unused, sides, **options)


@torch.no_grad()
def export(network: nn.Module, shape_yx: tuple[int, ...] = (FILM_SIDE, FILM_SIDE)) -> bytes:
    """For one film, as floating-point greys."""
    file, weights = io.BytesIO(), weights_of(network)
    # The newer exporter needs onnxscript. This one warns of its age, and of every fixed size.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.register_custom_op_symbolic(  # type: ignore[attr-defined]
            "aten::_upsample_bilinear2d_aa", _antialiased_resize, _OPSET
        )
        torch.onnx.export(
            network,
            (torch.zeros(1, *shape_yx),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            opset_version=_OPSET,
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or it would merge weights that happen to be equal
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[1:]
    for name, weight in weights.items():
        model.graph.initializer.add(
            name=name,
            dims=weight.shape,
            data_type=onnx.TensorProto.FLOAT,
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": "location", "value": "weights"}],
        )
    return bytes(model.SerializeToString())
