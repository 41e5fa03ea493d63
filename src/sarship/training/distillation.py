"""Learning from a larger model's answers at every cell, as well as from the labels.

A label says only that a ship is there. A teacher says how plainly it shows, and what else looks much like it.
"""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from sarship.errors import SarshipError
from sarship.model_file import ModelFile
from sarship.networks.building import load_network
from sarship.networks.network import Network, Prediction, to_corners
from sarship.training.box_losses import ciou_loss
from sarship.training.losses import Losses

LABEL_WEIGHT, SCORE_WEIGHT, BOX_WEIGHT = 0.5, 2.0, 1.5
LEAST_BOXED, BOXED_ONE_IN = 0.1, 32  # boxes are learned at cells with this score, if among the best one in so many


def load_teacher(model: str, pupil: Network, class_names: list[str]) -> Network:
    file = ModelFile.open(model)
    teacher = load_network(file).requires_grad_(False)
    if {teacher.head_kind, pupil.head_kind} != {"aligned"} or len(file.card.class_names) != len(class_names):
        raise SarshipError(f"{model} cannot teach this network. Both must be `default` networks, of the same classes.")
    return teacher


def with_teacher(by_labels: Losses, own: Prediction, taught: Prediction) -> Losses:
    wanted = taught.logits.sigmoid()
    divergence = binary_cross_entropy_with_logits(own.logits, wanted, reduction="none")
    divergence = divergence - binary_cross_entropy_with_logits(taught.logits, wanted, reduction="none")
    attention = torch.maximum(wanted, own.logits.detach().sigmoid())  # or the empty sea would outweigh all else

    best = wanted.amax(1).flatten()
    weight, cells = (best.square() * (best > LEAST_BOXED)).topk(len(best) // BOXED_ONE_IN)
    distances = (each.distances.transpose(1, 2).flatten(0, 1)[cells] for each in (own, taught))
    box = ciou_loss(*(to_corners(each.new_zeros(2), each, -1) for each in distances))
    total = weight.sum().clamp(min=len(wanted))
    return {name: LABEL_WEIGHT * loss for name, loss in by_labels.items()} | {
        "taught_class": SCORE_WEIGHT * (divergence * attention).sum() / total,
        "taught_box": BOX_WEIGHT * (box * weight).sum() / total,
    }
