"""The heads of the YOLO family: from one grid of features to its `Prediction`."""

import torch
from torch import Tensor, nn

from sarship.networks.blocks import Output, SiluConv
from sarship.networks.network import PRIOR_LOGIT, Prediction

MAX_LOG_SIZE = 8.0  # 3000 strides: no box is as large, and the exponential stays finite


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
        raw = self.out(features)
        raw = raw.reshape(raw.shape[0], len(self.anchors), -1, raw.shape[2]).transpose(
            1, 2
        )  # (B, values, anchors, cells)
        doubled = 2 * raw[:, :4].sigmoid()
        offset, size = (doubled[:, :2] - 1) * self.stride, doubled[:, 2:].square() * self.anchors.T[..., None]
        return Prediction(raw[:, 5:].flatten(2), _distances(offset, size).flatten(2), raw[:, 4:5].flatten(2))


class DecoupledHead(nn.Module):
    """YOLOX's: no anchors, one branch for the class, and one for the box and objectness."""

    def __init__(self, channels: int, classes: int, stride: int, hidden: int) -> None:
        super().__init__()
        self.stride = stride
        self.stem = SiluConv(channels, hidden)
        self.for_class, self.for_box = (
            nn.Sequential(SiluConv(hidden, hidden, 3), SiluConv(hidden, hidden, 3), Output(hidden, biases))
            for biases in ([0.0] * classes, [0.0, 0.0, 1.0, 1.0, PRIOR_LOGIT])
        )

    def forward(self, features: Tensor) -> Prediction:
        stem = self.stem(features)
        raw = self.for_box(stem)
        offset, size = raw[:, :2] * self.stride, raw[:, 2:4].clamp(max=MAX_LOG_SIZE).exp() * self.stride
        return Prediction(self.for_class(stem), _distances(offset, size), raw[:, 4:])
