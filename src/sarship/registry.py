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
_YOLOX = {"head": "decoupled", "width": 0.75, "depth": 0.67}  # YOLOX-m, whose 192, 384 and 768 channels are Swin-T's
_SWIN_PAFF = _YOLOX | {"backbone": "swin", "csc": True, "pooling": "none", "neck": "paff"}
_NARROW_SWIN = {"swin_width": 16, "depth": 0.33, "channels": 1, "pretrained": "none"}

NETWORKS = {
    "default": Entry("plain.PlainNetwork", recipe={"windows.easing": 60_000}),
    "yolov5": Entry("assembled.Assembled", paper="dsf-net"),
    "dsf-net": Entry("assembled.Assembled", _DSF, {"box_loss": "r-tradeoff"}, "dsf-net"),
    "dsf-net-small": Entry("assembled.Assembled", _DSF | _NARROW, {"box_loss": "r-tradeoff"}, "dsf-net"),
    "yolox": Entry("assembled.Assembled", _YOLOX, {"box_loss": "iou"}, "swin-paff"),
    "swin-paff": Entry("assembled.Assembled", _SWIN_PAFF, {"box_loss": "iou"}, "swin-paff"),
    "swin-paff-small": Entry("assembled.Assembled", _SWIN_PAFF | _NARROW_SWIN, {"box_loss": "iou"}, "swin-paff"),
}


def entry(name: str) -> Entry:
    if name not in NETWORKS:
        raise SarshipError(f"There is no network {name!r} to train. Choose from: {', '.join(NETWORKS)}.")
    return NETWORKS[name]
