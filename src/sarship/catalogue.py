"""The models that come with sarship, and their export."""

import dataclasses
import importlib.util
import os
from pathlib import Path
from typing import Any

from sarship.errors import SarshipError
from sarship.files import check_writable, write_bytes
from sarship.model_file import ModelFile, shipped_models
from sarship.registry import NETWORKS

CFAR = {"name": "cfar", "parameters": 0, "gflops": 0.0, "ready": True}


def list_models() -> list[dict[str, Any]]:
    """`name`, `parameters`, `gflops` at 640 x 640, and whether it is `ready` to run without training.

    The cost of a network without weights is counted by PyTorch, and is None where that is not installed.
    """
    described = [describe_model(name) for name in dict.fromkeys([*shipped_models(), "cfar", *NETWORKS])]
    return [{key: each[key] for key in CFAR} for each in described]


def describe_model(model: str, *, layers: bool = False) -> dict[str, Any]:
    """All that is known of a model. `layers` adds each module's parameters, GFLOPs and milliseconds."""
    if model == "cfar":
        return CFAR
    if model in NETWORKS and model not in shipped_models():
        network, classes, settings = model, 1, {}
        described: dict[str, Any] = {"name": model, "parameters": None, "gflops": None, "ready": False}
        if all(map(importlib.util.find_spec, ("torch", "timm"))):
            from sarship.networks.building import cost_of

            described["parameters"], described["gflops"] = cost_of(model)
    else:
        file = ModelFile.open(model)
        network, classes, settings = file.card.network, len(file.card.class_names), file.card.network_settings
        described = {"name": model, "ready": True, "int8": "int8.xml" in file.graphs, **dataclasses.asdict(file.card)}
    if layers:
        from sarship.networks.building import build_network
        from sarship.networks.layers import layer_costs

        described["layers"] = layer_costs(build_network(network, classes, settings))
    return described


def export(model: str | os.PathLike[str], path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model's ONNX graph, which takes any batch and any height and width that are multiples of 32."""
    if Path(path).suffix.lower() != ".onnx":
        raise SarshipError(f"sarship exports ONNX. End the name {path} with .onnx.")
    if model == "cfar":
        raise SarshipError("cfar is not a network, so there is nothing to export.")
    check_writable(Path(path), overwrite=overwrite)
    write_bytes(Path(path), ModelFile.open(os.fspath(model)).graphs["onnx"])
