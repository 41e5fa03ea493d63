"""The models that come with sarship, described without PyTorch, and their export."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from sarship.errors import SarshipError
from sarship.files import check_writable, write_bytes
from sarship.model_file import ModelFile, shipped_models

CFAR = {"name": "cfar", "parameters": 0, "gflops": 0.0, "ready": True}


def list_models() -> list[dict[str, Any]]:
    """`name`, `parameters`, `gflops` at 640 x 640, and whether it is `ready` to run without training."""
    cards = {name: ModelFile.open(name).card for name in shipped_models()}
    ready = [{"name": name, "parameters": c.parameters, "gflops": c.gflops, "ready": True} for name, c in cards.items()]
    return [*ready, CFAR]


def describe_model(model: str) -> dict[str, Any]:
    if model == "cfar":
        return CFAR
    file = ModelFile.open(model)
    return {"name": model, "ready": True, "int8": "int8.xml" in file.graphs, **dataclasses.asdict(file.card)}


def export(model: str | os.PathLike[str], path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model's ONNX graph, which takes any batch and any height and width that are multiples of 32."""
    if Path(path).suffix.lower() != ".onnx":
        raise SarshipError(f"sarship exports ONNX. End the name {path} with .onnx.")
    if model == "cfar":
        raise SarshipError("cfar is not a network, so there is nothing to export.")
    check_writable(Path(path), overwrite=overwrite)
    write_bytes(Path(path), ModelFile.open(os.fspath(model)).graphs["onnx"])
