"""The heads of the YOLO family: from one grid of features to its `Prediction`."""

import torch
from torch import Tensor, nn

from sarship.networks.blocks import Output
from sarship.networks.network import PRIOR_LOGIT, Prediction


def _distances(offset: Tensor, size: Tensor) -> Tensor:
    """From a box's centre, relative to its cell's, and its width and height: each (B, 2, cells)."""
    return torch.cat([size / 2 - offset, size / 2 + offset], 1)


class AnchorHead(nn.Module):
    """YOLOv5's: for each anchor, a centre within a stride of the cell's, and up to four times the anchor's size."""

    anchors: Tensor

    def __init__(self, channels: int, classes: int, stride: int, anchors: Tensor) -> None:
        super().__init__()
        self.stride = stride
        self.register_buffer("anchors", anchors, persistent=False)  # (anchors, 2) width and height in pixels
        self.out = Output(channels, ([0.0] * 4 + [PRIOR_LOGIT] + [0.0] * classes) * len(anchors))

    def forward(self, features: Tensor) -> Prediction:
        raw = self.out(features).unflatten(1, (len(self.anchors), -1)).transpose(1, 2)  # (B, values, anchors, cells)
        doubled = 2 * raw[:, :4].sigmoid()
        offset, size = (doubled[:, :2] - 1) * self.stride, doubled[:, 2:].square() * self.anchors.T[..., None]
        return Prediction(raw[:, 5:].flatten(2), _distances(offset, size).flatten(2), raw[:, 4:5].flatten(2))
