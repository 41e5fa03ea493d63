"""The loss that each kind of head learns by. Each gives its parts, to be summed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sarship.networks.heads import AnchorHead
from sarship.networks.network import Network, Prediction, to_corners
from sarship.training.assignment import Nearby, anchor_matched, largest_at, nearby_cells, task_aligned
from sarship.training.batches import Targets
from sarship.training.box_losses import ciou_loss, iou, r_tradeoff_loss
from sarship.training.recipe import Recipe

ALIGNED_BOX_WEIGHT = 2.5
EDGE_WEIGHT = 0.25  # of the edges' errors as shares of the box, which still pull where IoU is flat at 0
# YOLOv5's weights: of the box and class losses, and of objectness on the grid of each stride.
ANCHOR_BOX_WEIGHT, ANCHOR_CLASS_WEIGHT = 0.05 * 3, 0.02
ANCHOR_OBJECT_WEIGHTS = {8: 4.0, 16: 1.0, 32: 0.4}

Losses = dict[str, Tensor]


def box_loss(predicted: Tensor, true: Tensor, recipe: Recipe) -> Tensor:
    if recipe.box_loss == "r-tradeoff":
        return r_tradeoff_loss(predicted, true, recipe.nwd_px, recipe.tradeoff)
    return ciou_loss(predicted, true)


def _boxes_at(prediction: Prediction, targets: Targets, nearby: Nearby) -> Tensor:
    return to_corners(nearby.centre, prediction.distances[targets.image[:, None], :, nearby.cell], -1)


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def aligned_loss(
    prediction: Prediction, targets: Targets, shape: Sequence[int], network: Network, recipe: Recipe
) -> Losses:
    """Task-aligned assignment, and the quality focal loss (Li et al., 2020) for scores."""
    logits = prediction.logits
    batch, classes, cells = logits.shape
    nearby = nearby_cells(targets.xyxy, shape[0], shape[1], network.strides)
    xyxy, true = _boxes_at(prediction, targets, nearby), targets.xyxy[:, None]
    slot = (targets.image * classes + targets.class_id)[:, None] * cells + nearby.cell
    score = logits.detach().flatten()[slot].sigmoid()
    quality = task_aligned(nearby, targets, score, iou(xyxy.detach(), true), batch, cells)

    wanted = largest_at(slot, quality, logits.numel()).view_as(logits)
    focal = _cross_entropy(logits, wanted) * (logits.sigmoid() - wanted).square()
    sides = (true[..., 2:] - true[..., :2]).clamp(min=4).repeat(1, 1, 2)
    box = box_loss(xyxy, true, recipe) + EDGE_WEIGHT * ((xyxy - true).abs() / sides).mean(-1)
    total = torch.clamp(quality.sum(), min=batch)
    return {"class": focal.sum() / total, "box": recipe.box_weight * ALIGNED_BOX_WEIGHT * (box * quality).sum() / total}


def anchor_loss(
    prediction: Prediction, targets: Targets, shape: Sequence[int], network: Network, recipe: Recipe
) -> Losses:
    """YOLOv5's: objectness learns the IoU of matched anchors. The sum grows with the batch, as its SGD rate expects."""
    assert prediction.objectness is not None
    batch, classes, cells = prediction.logits.shape
    anchors = torch.cat([head.anchors for head in network.modules() if isinstance(head, AnchorHead)])
    nearby = nearby_cells(targets.xyxy, shape[0], shape[1], network.strides, reach=1)
    matched = anchor_matched(nearby, targets.xyxy, anchors)
    xyxy, true = _boxes_at(prediction, targets, nearby), targets.xyxy[:, None]
    share = matched / matched.sum().clamp(min=1)

    wanted = largest_at(targets.image[:, None] * cells + nearby.cell, iou(xyxy.detach(), true) * matched, batch * cells)
    errors = _cross_entropy(prediction.objectness[:, 0], wanted.view(batch, cells))
    strides = sorted(set(network.strides))
    grids = errors.split([network.strides.count(step) * (shape[0] // step) * (shape[1] // step) for step in strides], 1)
    objectness = sum(ANCHOR_OBJECT_WEIGHTS[step] * grid.mean() for step, grid in zip(strides, grids, strict=True))

    logits = prediction.logits[targets.image[:, None], :, nearby.cell]
    one_hot = (targets.class_id[:, None, None] == torch.arange(classes, device=logits.device)).float().expand_as(logits)
    return {
        "object": batch * objectness,  # type: ignore[dict-item]
        "class": batch * ANCHOR_CLASS_WEIGHT * (_cross_entropy(logits, one_hot).sum(-1) * share).sum(),
        "box": batch * recipe.box_weight * ANCHOR_BOX_WEIGHT * (box_loss(xyxy, true, recipe) * share).sum(),
    }


LOSSES: dict[str, Callable[[Prediction, Targets, Sequence[int], Network, Recipe], Losses]] = {
    "aligned": aligned_loss,
    "anchors": anchor_loss,
}
