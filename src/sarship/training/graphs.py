"""A trained network as inference graphs: ONNX, and 8-bit OpenVINO IR."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sarship.networks.network import Network, cell_centres, to_corners

OPSET = 17


class _Decoded(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        prediction = self.network(codes)
        centres = cell_centres(codes.shape[2], codes.shape[3], self.network.strides, codes.device)
        return to_corners(centres, prediction.distances, 1), prediction.scores(), prediction.distances


def onnx_graph(network: Network) -> bytes:
    """`codes` (B, 1, H, W) to `boxes` (B, 4, cells), `scores` (B, classes, cells) and `distances` (B, 4, cells)."""
    decoded = _Decoded(copy.deepcopy(network)).to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    outputs = ["boxes", "scores", "distances"]
    axes = {"codes": {0: "batch", 2: "height", 3: "width"}} | {name: {0: "batch", 2: "cells"} for name in outputs}
    example, file = torch.zeros(2, 1, 160, 224, dtype=torch.uint8), io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # By tracing, which takes seconds. The newer exporter takes minutes to prove the shapes of Swin's windows.
        torch.onnx.export(
            decoded,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["codes"],
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _store_kernels_in_16_bits(model.graph)
    return model.SerializeToString()


def _store_kernels_in_16_bits(graph: onnx.GraphProto) -> None:
    """Halve the file. The arithmetic stays in 32 bits."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1 and np.prod(tensor.dims) > 1024:
            name = tensor.name
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), f"{name}.16")
            )
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def int8_graphs(onnx_bytes: bytes, windows: Sequence[NDArray]) -> dict[str, bytes]:
    """The graph quantised by NNCF, with ranges measured on `windows` of codes (1, 1, H, W)."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf
    import openvino as ov
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    from sarship.detection.openvino_engine import read_graph

    nncf.set_log_level(logging.ERROR)
    model = read_graph(ov.Core(), {"onnx": onnx_bytes})
    # NNCF's default range is the mean of each window's extremes, which cuts off the rare bright ships.
    ranges = nncf.AdvancedQuantizationParameters(activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        quantised = nncf.quantize(model, nncf.Dataset(windows), subset_size=len(windows), advanced_parameters=ranges)
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(quantised, Path(folder, "int8.xml"), compress_to_fp16=False)
        return {name: Path(folder, name).read_bytes() for name in ("int8.xml", "int8.bin")}
