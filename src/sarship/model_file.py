"""The model file: weights, inference graphs and all that is needed to run them, in one safetensors file."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sarship.errors import SarshipError
from sarship.files import write_bytes
from sarship.registry import NETWORKS
from sarship.scaling import Scaling

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30
SHIPPED = Path(__file__).parent / "weights"
SIDE_MULTIPLE_PX = 32  # every network halves its input five times


def write_tensors(path: Path, kind: str, version: int, header: Mapping[str, Any], tensors: dict[str, NDArray]) -> None:
    """Store arrays under a JSON header that says what kind of file this is, and in which version."""
    text = json.dumps({"kind": kind, "format_version": version, **header})
    write_bytes(path, save(tensors, metadata={"sarship": text}))


def read_tensors(path: Path, kind: str, version: int, prefix: str) -> tuple[dict[str, Any], dict[str, NDArray]]:
    """The header of a file from `write_tensors`, and its arrays whose names start with `prefix`, without it."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise SarshipError(f"{path} has over {MAX_BYTES >> 30} GB, which no {kind} has.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["sarship"])
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            tensors = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
        found_kind, found_version = header.pop("kind"), int(header.pop("format_version"))
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise SarshipError(f"{path} is not a sarship {kind}, or is damaged. `sarship train` writes one.") from error
    if found_kind != kind:
        raise SarshipError(f"{path} is a {found_kind}, not a {kind}.")
    if found_version > version:
        raise SarshipError(f"{path} has format version {found_version}; this sarship reads {version}. Upgrade sarship.")
    return header, tensors


@dataclass(frozen=True)
class ModelCard:
    """What a trained network is, and how it must be run."""

    network: str
    network_settings: dict[str, Any]
    class_names: list[str]
    strides: list[int]  # one for each grid of cells in the output, in order
    window_px: int  # the largest input it should see
    margin_px: int  # the context it needs on each side of a ship's centre
    threshold: float
    scaling: Scaling = field(default_factory=Scaling)
    mirrored: bool = False  # what it finds is looked at in a mirror too, and the two answers are averaged
    parameters: int = 0
    gflops: float = 0.0  # at 640 x 640
    trained: dict[str, Any] = field(default_factory=dict)  # data, recipe and validation scores


@dataclass(frozen=True)
class ModelFile:
    path: Path
    card: ModelCard
    graphs: dict[str, bytes]  # "onnx", and "int8.xml" with "int8.bin" (OpenVINO IR) if 8 bits kept the accuracy

    @classmethod
    def open(cls, model: str | Path) -> "ModelFile":
        """Open a shipped model by name, a model file, or the folder that `train` wrote."""
        path = find_model(model)
        header, graphs = read_tensors(path, "model file", FORMAT_VERSION, "graph/")
        try:
            card = ModelCard(**{**header, "scaling": Scaling(**header["scaling"])})
            if not (
                0 < 2 * card.margin_px < card.window_px <= 4096 and 0 < card.threshold <= 1 and min(card.strides) > 0
            ):
                raise ValueError("its window, margin, strides or threshold are out of range")
        except (TypeError, KeyError, ValueError) as error:
            raise SarshipError(f"{path} is a damaged model file: {error}.") from error
        return cls(path, card, {name: graph.tobytes() for name, graph in graphs.items()})

    @staticmethod
    def write(path: Path, card: ModelCard, graphs: dict[str, bytes], weights: dict[str, NDArray]) -> None:
        tensors = {f"graph/{name}": np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
        tensors |= {f"weight/{name}": weight for name, weight in weights.items()}
        write_tensors(path, "model file", FORMAT_VERSION, dataclasses.asdict(card), tensors)

    def weights(self) -> dict[str, NDArray]:
        return read_tensors(self.path, "model file", FORMAT_VERSION, "weight/")[1]


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}


def find_model(model: str | Path) -> Path:
    shipped = shipped_models()
    path = shipped.get(str(model), Path(model))
    if path.is_dir():
        path /= "model.safetensors"
    if not path.is_file() and str(model) in NETWORKS:
        raise SarshipError(
            f"{model} comes without weights. Train it with `sarship train --model {model} --data DIR --out OUT`, "
            "then pass --model OUT/model.safetensors."
        )
    if not path.is_file():
        names = ", ".join([*shipped, "cfar"])
        raise SarshipError(f"There is no model {str(model)!r}. Give a file from `sarship train`, or one of: {names}.")
    return path
