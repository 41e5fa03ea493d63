"""How far predicted boxes are from true ones. Boxes are (..., 4) xyxy in pixels."""

import math

import torch
from torch import Tensor

EPSILON = 1e-7


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    shared_area = _area(shared)
    return shared_area / (_area(_sizes(a)) + _area(_sizes(b)) - shared_area + EPSILON)


def ciou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """1 - IoU, plus the distance between the centres and the difference in aspect (Zheng et al., 2020)."""
    overlap = iou(predicted, true)
    hull = torch.maximum(predicted[..., 2:], true[..., 2:]) - torch.minimum(predicted[..., :2], true[..., :2])
    apart = (predicted[..., :2] + predicted[..., 2:] - true[..., :2] - true[..., 2:]) / 2
    distance = apart.square().sum(-1) / (hull.square().sum(-1) + EPSILON)
    aspect = 4 / math.pi**2 * (_angle(true) - _angle(predicted)).square()
    return 1 - overlap + distance + (aspect / (1 - overlap + aspect + EPSILON)).detach() * aspect


def nwd(a: Tensor, b: Tensor, scale_px: float) -> Tensor:
    """Normalised Wasserstein distance (DSF-Net, eq. 8 and 9): 1 for equal boxes, and less for each pixel apart."""
    start, end = (a - b).split(2, -1)
    squared = (((start + end) / 2).square() + ((end - start) / 2).square()).sum(-1)
    return torch.exp(-(squared + EPSILON**2).sqrt() / scale_px)


def r_tradeoff_loss(predicted: Tensor, true: Tensor, scale_px: float, tradeoff: float = 0.5) -> Tensor:
    """(1 - R)(1 - NWD) + R x the CIoU loss (DSF-Net, eq. 10). `scale_px` is c, the data's mean object size."""
    return (1 - tradeoff) * (1 - nwd(predicted, true, scale_px)) + tradeoff * ciou_loss(predicted, true)


def _sizes(xyxy: Tensor) -> Tensor:
    return (xyxy[..., 2:] - xyxy[..., :2]).clamp(min=1e-3)


def _area(sizes: Tensor) -> Tensor:
    return sizes[..., 0] * sizes[..., 1]


def _angle(xyxy: Tensor) -> Tensor:
    return torch.atan2(*_sizes(xyxy).unbind(-1))
