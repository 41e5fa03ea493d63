"""Making networks: new, or from a model file; and what they cost."""

import importlib
from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch.utils.flop_counter import FlopCounterMode

from sarship.model_file import ModelFile
from sarship.networks.network import Network
from sarship.registry import entry
from sarship.settings import override


def _network_class(name: str) -> type[Network]:
    module, _, network = entry(name).network.partition(".")
    return getattr(importlib.import_module(f"sarship.networks.{module}"), network)


def default_settings(name: str) -> Any:
    return override(_network_class(name).Settings(), entry(name).settings)


def build_network(name: str, classes: int = 1, settings: Mapping[str, Any] | None = None) -> Network:
    return _network_class(name)(classes, override(default_settings(name), settings or {}))


def load_network(file: ModelFile) -> Network:
    network = build_network(file.card.network, len(file.card.class_names), file.card.network_settings)
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in file.weights().items()})
    return network.eval()


def stored_weights(network: Network) -> dict[str, NDArray]:
    """Kernels in 16 bits, which halves the file; biases and norms, which are few and touchy, as they are."""
    state = network.state_dict()
    return {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous().numpy() for name, value in state.items()
    }


def cost(network: Network) -> tuple[int, float]:
    """Parameters, and GFLOPs at 640 x 640 with a multiply-add counted as two."""
    device = next(network.parameters()).device
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(torch.zeros(1, 1, 640, 640, dtype=torch.uint8, device=device))
    return sum(parameter.numel() for parameter in network.parameters()), round(counter.get_total_flops() / 1e9, 2)


def cost_of(name: str) -> tuple[int, float]:
    """The `cost` of a named network, from its shapes alone."""
    with torch.device("meta"):
        return cost(build_network(name))
