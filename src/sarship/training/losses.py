"""The loss that each kind of head learns by. Each gives its parts, to be summed."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from sarship.networks.heads import AnchorHead
from sarship.networks.network import Network, Prediction, to_corners
from sarship.training.assignment import Nearby, anchor_matched, largest_at, nearby_cells, sim_ota, task_aligned
from sarship.training.batches import Targets
from sarship.training.box_losses import ciou_loss, iou, r_tradeoff_loss
from sarship.training.recipe import Recipe

ALIGNED_BOX_WEIGHT, DECOUPLED_BOX_WEIGHT = 2.5, 5.0
EDGE_WEIGHT = 0.25  # of the edges' errors as shares of the box, which still pull where IoU is flat at 0
# YOLOv5's weights: of the box and class losses, and of objectness on the grid of each stride.
ANCHOR_BOX_WEIGHT, ANCHOR_CLASS_WEIGHT = 0.05 * 3, 0.02
ANCHOR_OBJECT_WEIGHTS = {8: 4.0, 16: 1.0, 32: 0.4}

Losses = dict[str, Tensor]


def box_loss(predicted: Tensor, true: Tensor, recipe: Recipe) -> Tensor:
    if recipe.box_loss == "r-tradeoff":
        return r_tradeoff_loss(predicted, true, recipe.nwd_px, recipe.tradeoff)
    return ciou_loss(predicted, true) if recipe.box_loss == "ciou" else 1 - iou(predicted, true).square()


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
    one_hot = _one_hot(targets, classes).expand_as(logits)
    return {
        "object": batch * objectness,  # type: ignore[dict-item]
        "class": batch * ANCHOR_CLASS_WEIGHT * (_cross_entropy(logits, one_hot).sum(-1) * share).sum(),
        "box": batch * recipe.box_weight * ANCHOR_BOX_WEIGHT * (box_loss(xyxy, true, recipe) * share).sum(),
    }


def varifocal_loss(logits: Tensor, wanted: Tensor, alpha: float = 0.75, gamma: float = 2.0) -> Tensor:
    """Cross-entropy weighted by the wanted score where there is one, and else by alpha x score^gamma (Zhang, 2021)."""
    return _cross_entropy(logits, wanted) * torch.where(wanted > 0, wanted, alpha * logits.sigmoid() ** gamma)


def decoupled_loss(
    prediction: Prediction, targets: Targets, shape: Sequence[int], network: Network, recipe: Recipe
) -> Losses:
    """YOLOX's with SimOTA, and Swin-PAFF's varifocal loss for the class (section 3.4)."""
    assert prediction.objectness is not None
    batch, classes, cells = prediction.logits.shape
    nearby = nearby_cells(targets.xyxy, shape[0], shape[1], network.strides)
    xyxy, true, image = _boxes_at(prediction, targets, nearby), targets.xyxy[:, None], targets.image[:, None]
    logits, one_hot, overlap = (
        prediction.logits[image, :, nearby.cell],
        _one_hot(targets, classes),
        iou(xyxy.detach(), true),
    )
    score = (logits.sigmoid() * prediction.objectness[image, :, nearby.cell].sigmoid()).detach().sqrt()
    class_cost = -torch.where(one_hot > 0, score, 1 - score).clamp(min=1e-8).log().sum(-1)
    chosen = sim_ota(nearby, targets, class_cost, overlap, batch, cells).float()

    total = torch.clamp(chosen.sum(), min=batch)
    wanted = largest_at(image * cells + nearby.cell, chosen, batch * cells)
    raw_error = smooth_l1_loss(_undecoded(xyxy, nearby.stride), _undecoded(true, nearby.stride), reduction="none").sum(
        -1
    )
    return {
        "object": _cross_entropy(prediction.objectness.flatten(), wanted).sum() / total,
        "class": (varifocal_loss(logits, one_hot * overlap[..., None]).sum(-1) * chosen).sum() / total,
        "box": recipe.box_weight * DECOUPLED_BOX_WEIGHT * (box_loss(xyxy, true, recipe) * chosen).sum() / total,
        "smooth_l1": recipe.smooth_l1 * (raw_error * chosen).sum() / total,
    }


def _undecoded(xyxy: Tensor, stride: Tensor) -> Tensor:
    """A box as a decoupled head gives it, but for its cell's position, which cancels in a difference."""
    start, end = (xyxy / stride).chunk(2, -1)
    return torch.cat([(start + end) / 2, (end - start).clamp(min=1e-3).log()], -1)


def _one_hot(targets: Targets, classes: int) -> Tensor:
    """(objects, 1, classes)"""
    return (targets.class_id[:, None, None] == torch.arange(classes, device=targets.class_id.device)).float()


LOSSES: dict[str, Callable[[Prediction, Targets, Sequence[int], Network, Recipe], Losses]] = {
    "aligned": aligned_loss,
    "anchors": anchor_loss,
    "decoupled": decoupled_loss,
}
