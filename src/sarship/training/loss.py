"""The loss of the default network: quality focal for scores, CIoU for boxes."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sarship.networks.network import Prediction, to_corners
from sarship.training.assignment import nearby_cells, task_aligned
from sarship.training.batches import Targets
from sarship.training.box_losses import ciou_loss, iou
from sarship.training.recipe import Recipe

EDGE_WEIGHT = 0.25  # of the edges' errors as shares of the box, which still pull where IoU is flat at 0


def aligned_loss(
    prediction: Prediction, targets: Targets, shape: Sequence[int], strides: Sequence[int], recipe: Recipe
) -> dict[str, Tensor]:
    """The parts of the loss, to be summed."""
    logits, distances = prediction.logits.float(), prediction.distances.float()
    batch, classes, cells = logits.shape
    nearby = nearby_cells(targets.xyxy, shape[0], shape[1], strides)
    image, true = targets.image[:, None], targets.xyxy[:, None]
    xyxy = to_corners(nearby.centre, distances[image, :, nearby.cell], -1)
    slot = (image * classes + targets.class_id[:, None]) * cells + nearby.cell
    score = logits.detach().flatten()[slot].sigmoid()
    quality = task_aligned(nearby, targets, score, iou(xyxy.detach(), true), batch, cells)

    wanted = (
        logits.new_zeros(logits.numel()).scatter_reduce_(0, slot.flatten(), quality.flatten(), "amax").view_as(logits)
    )
    focal = binary_cross_entropy_with_logits(logits, wanted, reduction="none") * (logits.sigmoid() - wanted).square()
    sides = (true[..., 2:] - true[..., :2]).clamp(min=4).repeat(1, 1, 2)
    box = ciou_loss(xyxy, true) + EDGE_WEIGHT * ((xyxy - true).abs() / sides).mean(-1)
    total = torch.clamp(quality.sum(), min=batch)
    return {"class": focal.sum() / total, "box": recipe.box_weight * (box * quality).sum() / total}
