"""Which cells answer for each object.

Only cells near an object's centre are considered, as (objects, candidates) tables. So the cost follows the number of
objects and not that of cells, and nothing waits for the GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from sarship.training.batches import Targets

REACH_CELLS = 2  # candidates are the 5 x 5 cells about the centre, on each grid
TOP_CELLS = 10
IOU_COST, OUTSIDE_COST = 3.0, 1e3  # in SimOTA
ANCHOR_FACTOR = 4.0  # the most that an anchor head can stretch its anchor
IOU_POWER = 6.0  # alignment = score^0.5 x IoU^6 (task-aligned assignment; Feng et al., 2021)


@dataclass(frozen=True)
class Nearby:
    """Each object's candidate cells."""

    cell: Tensor  # (objects, candidates) column in the prediction
    centre: Tensor  # (objects, candidates, 2) x, y
    exists: Tensor  # (objects, candidates) not off the grid
    inside: Tensor  # (objects, candidates) in the box, or the finest cell that holds its centre
    offset: Tensor  # (candidates, 2) in cells from the one that holds the centre
    stride: Tensor  # (candidates, 1)


def nearby_cells(xyxy: Tensor, height: int, width: int, strides: Sequence[int], reach: int = REACH_CELLS) -> Nearby:
    offset, stride, shape, first, home = _neighbourhood(height, width, tuple(strides), reach, xyxy.device)
    middle = (xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2
    wanted = torch.minimum((middle / stride).floor(), shape - 1) + offset
    index = torch.minimum(wanted.clamp(min=0), shape - 1)
    centre, exists = (index + 0.5) * stride, (index == wanted).all(-1)
    inside = ((centre > xyxy[:, None, :2]) & (centre < xyxy[:, None, 2:])).all(-1) & exists
    return Nearby(
        (index[..., 1] * shape[:, 0] + index[..., 0] + first).long(), centre, exists, inside | home, offset, stride
    )


@lru_cache(maxsize=16)
def _neighbourhood(
    height: int, width: int, strides: tuple[int, ...], reach: int, device: torch.device
) -> tuple[Tensor, ...]:
    """For each candidate: its x, y offset, its grid's stride, columns and rows, and first cell; and if it is home."""
    rows, first = [], 0
    steps = range(-reach, reach + 1)
    for stride in strides:
        rows += [(x, y, stride, width // stride, height // stride, first) for y in steps for x in steps]
        first += (width // stride) * (height // stride)
    table = torch.tensor(rows, dtype=torch.float32, device=device)
    home = (table[:, :2] == 0).all(1) & (table[:, 2] == min(strides))
    return table[:, :2], table[:, 2:3], table[:, 3:5], table[:, 5], home


def largest_at(slots: Tensor, values: Tensor, size: int) -> Tensor:
    """For each of `size` slots, the largest of the values sent to it, or 0."""
    return values.new_zeros(size).scatter_reduce_(0, slots.flatten(), values.flatten(), "amax")


@torch.no_grad()
def anchor_matched(nearby: Nearby, xyxy: Tensor, anchors: Tensor) -> Tensor:
    """YOLOv5's rule: anchors within a factor of four of the box, at its own cell and the nearer neighbour each way.

    `anchors` is (grids, 2). A box that no anchor fits takes the best.
    """
    ratio = (xyxy[:, None, 2:] - xyxy[:, None, :2]) / anchors
    misfit = torch.maximum(ratio, 1 / ratio).amax(-1)
    fits = (misfit < ANCHOR_FACTOR) | (misfit == misfit.amin(1, keepdim=True))
    within_reach = ((nearby.centre - (xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2).abs() < nearby.stride).all(-1)
    in_line = (nearby.offset == 0).any(-1)
    return fits.repeat_interleave(len(nearby.offset) // len(anchors), 1) & within_reach & in_line & nearby.exists


@torch.no_grad()
def sim_ota(nearby: Nearby, targets: Targets, class_cost: Tensor, overlap: Tensor, batch: int, cells: int) -> Tensor:
    """YOLOX's rule: each object takes its k cheapest cells, where k is the sum of its ten best IoUs.

    Cells outside its box come last. A cell that two objects take goes to the one it is cheaper for.
    """
    overlap = overlap * nearby.exists
    cost = (
        class_cost - IOU_COST * (overlap + 1e-8).log() + OUTSIDE_COST * ~nearby.inside + OUTSIDE_COST * ~nearby.exists
    )
    count = overlap.topk(TOP_CELLS).values.sum(1, keepdim=True).floor().clamp(min=1)
    chosen = cost.argsort(dim=1, stable=True).argsort(1) < count
    return _unshared(nearby, targets, chosen / (1 + cost), batch, cells)


def _unshared(nearby: Nearby, targets: Targets, claim: Tensor, batch: int, cells: int) -> Tensor:
    """Where an object's claim on a cell is over 0, and no other's is greater."""
    slot = targets.image[:, None] * cells + nearby.cell
    return (claim > 0) & (claim >= largest_at(slot, claim, batch * cells)[slot])


@torch.no_grad()
def task_aligned(nearby: Nearby, targets: Targets, score: Tensor, overlap: Tensor, batch: int, cells: int) -> Tensor:
    """The score that each candidate should give, 0 for those not chosen, from its present score and IoU."""
    overlap = overlap.clamp(min=0.01) * nearby.inside
    alignment = (score + 1e-6).sqrt() * overlap**IOU_POWER
    chosen = nearby.inside & (alignment >= alignment.topk(TOP_CELLS).values[:, -1:])
    # A cell that two objects want goes to the one it fits better.
    chosen = _unshared(nearby, targets, overlap * chosen, batch, cells)
    alignment *= chosen
    # The root keeps the scores of tiny ships, whose IoU is never high, comparable with those of large ones.
    quality = (overlap * chosen).amax(1, keepdim=True).sqrt()
    return alignment / (alignment.amax(1, keepdim=True) + 1e-30) * quality
