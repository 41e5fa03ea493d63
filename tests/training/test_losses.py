import math

import pytest
import torch

from sarship.networks.building import build_network
from sarship.networks.network import Prediction, cell_centres
from sarship.training.assignment import anchor_matched, nearby_cells, sim_ota, task_aligned
from sarship.training.batches import Targets
from sarship.training.box_losses import ciou_loss, nwd, r_tradeoff_loss
from sarship.training.losses import LOSSES, varifocal_loss
from sarship.training.recipe import Recipe

NETWORKS = [("default", {}), ("dsf-net-small", {}), ("yolox", {"width": 0.125, "depth": 0.33})]


def box(*corners):
    return torch.tensor(corners, dtype=torch.float64)


def targets(*boxes):
    return Targets.of(torch.tensor([[0, 0, *each] for each in boxes], dtype=torch.float32).reshape(-1, 6))


@pytest.mark.parametrize(("predicted", "loss"), [((2, 2, 4, 4), 0.8125), ((4, 4, 6, 6), 1.25)])
def test_ciou_gives_figure_8s_values(predicted, loss):
    assert ciou_loss(box(*predicted), box(0, 0, 4, 4)).item() == pytest.approx(loss)


def test_ciou_of_unequal_aspects_follows_equations_4_to_7():
    iou, v = 4 / 12, 4 / math.pi**2 * (math.atan(2) - math.atan(0.5)) ** 2
    expected = 1 - iou + (1 + 1) / (16 + 16) + v / (1 - iou + v) * v
    assert ciou_loss(box(0, 0, 2, 4), box(0, 0, 4, 2)).item() == pytest.approx(expected)


def test_nwd_and_the_tradeoff_follow_equations_8_to_10():
    a, b = box(0, 0, 4, 4), box(1, 4, 9, 8)  # centres 3 and 4 apart; half widths 2 apart
    similarity = math.exp(-math.sqrt(9 + 16 + 4) / 12.8)
    assert nwd(a, b, 12.8).item() == pytest.approx(similarity)
    assert r_tradeoff_loss(a, b, 12.8, 0.3).item() == pytest.approx(
        0.7 * (1 - similarity) + 0.3 * ciou_loss(a, b).item()
    )


def test_the_tradeoff_has_a_finite_gradient_at_a_perfect_box():
    a = box(0, 0, 4, 4).requires_grad_()
    r_tradeoff_loss(a, a.detach(), 10).backward()
    assert a.grad.isfinite().all()


def test_varifocal_loss_by_hand():
    loss = varifocal_loss(torch.tensor([0.8, 0.8]).logit(), torch.tensor([0.6, 0.0]))
    assert loss.tolist() == pytest.approx(
        [-0.6 * (0.6 * math.log(0.8) + 0.4 * math.log(0.2)), -0.75 * 0.64 * math.log(0.2)]
    )


def table(nearby, *rows):
    """A value for each object's candidates, from {cell: value}; 0 elsewhere."""
    return torch.tensor(
        [[row.get(cell, 0.0) for cell in cells] for row, cells in zip(rows, nearby.cell.tolist(), strict=True)]
    )


def chosen_cells(nearby, chosen):
    return [sorted(cells[mask].tolist()) for cells, mask in zip(nearby.cell, chosen, strict=True)]


def test_sim_ota_by_hand():
    # An 8 x 8 grid of stride 8. The first object holds cells 26-28 and 34-36; the second 28-30 and 36-38.
    objects = targets((16, 24, 40, 40), (32, 24, 56, 40))
    nearby = nearby_cells(objects.xyxy, 64, 64, [8])
    overlap = table(nearby, {26: 0.9, 27: 0.8, 28: 0.7, 34: 0.3, 19: 0.95}, {28: 0.9, 29: 0.8, 30: 0.75})
    class_cost = table(nearby, {}, {29: 1.0})
    # The first's IoUs sum to 3.65, so it takes three: 26, 27, 28, since 19 is outside its box. The second's sum to
    # 2.45, so two: 28 at a cost of 0.32, and 30 at 0.86 before 29 at 1.67. The first loses 28, at 1.07.
    assert chosen_cells(nearby, sim_ota(nearby, objects, class_cost, overlap, 1, 64)) == [[26, 27], [28, 30]]


def test_anchors_match_within_a_factor_of_four_at_three_cells():
    objects = targets((14, 9, 24, 19))  # centred at (19, 14): left of its cell's middle, and below it
    nearby = nearby_cells(objects.xyxy, 64, 64, [8, 8], reach=1)
    matched = anchor_matched(nearby, objects.xyxy, torch.tensor([[41.0, 10], [3, 30]]))
    assert chosen_cells(nearby, matched) == [[64 + 9, 64 + 10, 64 + 18]]


def test_a_ship_smaller_than_a_cell_still_has_one():
    objects = targets((8.2, 8.2, 9.5, 9.5))
    nearby = nearby_cells(objects.xyxy, 64, 64, [4, 8])
    nothing = torch.zeros(nearby.cell.shape)
    assert chosen_cells(nearby, task_aligned(nearby, objects, nothing, nothing, 1, 320) > 0) == [[2 * 16 + 2]]
    assert cell_centres(64, 64, [4, 8], "cpu")[:, 2 * 16 + 2].tolist() == [10, 10]


@pytest.mark.parametrize(("name", "settings"), NETWORKS)
@pytest.mark.parametrize("objects", [(), ((5, 5, 25, 15), (0, 60, 64, 64))])
def test_losses_are_finite_with_no_ships_and_with_huge_activations_in_half_precision(name, settings, objects):
    network = build_network(name, 2, settings)
    with torch.autocast("cpu", torch.bfloat16):
        prediction = network(torch.randint(256, (2, 1, 64, 64), dtype=torch.uint8))
    huge = Prediction(*(part.detach().mul(1e4).requires_grad_() for part in prediction if part is not None))
    for each in (prediction, huge):
        assert each.distances.dtype == torch.float32
        total = sum(
            LOSSES[network.head_kind](
                each, targets(*objects), (64, 64), network, Recipe(nwd_px=9, smooth_l1=True)
            ).values()
        )
        total.backward()
        assert 0 <= total < math.inf
    assert all(weight.grad.isfinite().all() for weight in [*network.parameters(), huge.distances])
