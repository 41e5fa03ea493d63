"""The networks by name. Free of PyTorch, so that they can be listed without it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sarship.errors import SarshipError


@dataclass(frozen=True)
class Entry:
    network: str  # module and class, under `sarship.networks`
    settings: Mapping[str, Any] = field(default_factory=dict)  # where it differs from the class's own
    recipe: Mapping[str, Any] = field(default_factory=dict)  # likewise, for training
    paper: str = ""  # whose recipe `--recipe paper` means


_DSF = {"main_attention": "pwsa", "lateral_attention": "nlsa", "pooling": "trf-spp"}
_NARROW = {"width": 0.125, "channels": 1}

NETWORKS = {
    "default": Entry("plain.PlainNetwork"),
    "yolov5": Entry("assembled.Assembled", paper="dsf-net"),
    "dsf-net": Entry("assembled.Assembled", _DSF, {"box_loss": "r-tradeoff"}, "dsf-net"),
    "dsf-net-small": Entry("assembled.Assembled", _DSF | _NARROW, {"box_loss": "r-tradeoff"}, "dsf-net"),
}


def entry(name: str) -> Entry:
    if name not in NETWORKS:
        raise SarshipError(f"There is no network {name!r} to train. Choose from: {', '.join(NETWORKS)}.")
    return NETWORKS[name]
