"""DSF-Net's blocks against their equations, worked in NumPy."""

import numpy as np
import pytest
import torch
from torch import nn

from sarship.networks.attention import attention
from sarship.networks.blocks import SPPF
from sarship.networks.building import build_network, cost
from sarship.networks.dsf import NLSA, PWSA, TRFSPP, ChannelGate, DualGate, NonLocal, SpatialGate
from sarship.networks.layers import layer_costs

ATTENTION = {"main_attention": "pwsa", "lateral_attention": "nlsa"}


@pytest.fixture(autouse=True)
def no_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def stirred(module):
    for weight in module.parameters():
        weight.normal_(0, 0.5)
    return module.eval()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def equation_1(x, weight, bias):
    return sigmoid(weight * x.sum() / x.size + bias) * x


def equation_2(x, weight, bias):
    return sigmoid(weight * (x - x.mean()) / np.sqrt(x.var() + 1e-5) + bias) * x


@pytest.mark.parametrize(("kind", "equation"), [(ChannelGate, equation_1), (SpatialGate, equation_2)])
def test_gates_follow_equations_1_and_2(kind, equation):
    gate, x = stirred(kind(3)), torch.randn(2, 3, 4, 5)
    expected = [
        [equation(x[b, c].numpy(), gate.weight[c].item(), gate.bias[c].item()) for c in range(3)] for b in range(2)
    ]
    np.testing.assert_allclose(gate(x), expected, atol=1e-5)


def test_each_groups_first_half_takes_equation_1_and_its_second_equation_2():
    gates, x = stirred(DualGate(8, groups=2)), torch.randn(1, 8, 4, 5)
    for gate, equation, channels in (
        (gates.channel, equation_1, [0, 1, 4, 5]),
        (gates.spatial, equation_2, [2, 3, 6, 7]),
    ):
        expected = [
            equation(x[0, c].numpy(), gate.weight[n].item(), gate.bias[n].item()) for n, c in enumerate(channels)
        ]
        np.testing.assert_allclose(gates(x)[0, channels], expected, atol=1e-5)


def test_pwsa_shuffles_four_channels_into_each_square_of_pixels():
    block, x = stirred(PWSA(8, groups=2)), torch.randn(1, 8, 3, 5)
    assert block(x).shape == x.shape
    block.restore = nn.Identity()
    gated, shuffled = block.gates(x), block(x)
    assert shuffled.shape == (1, 2, 6, 10)
    for c, i, j in np.ndindex(2, 6, 10):
        assert shuffled[0, c, i, j] == gated[0, 4 * c + 2 * (i % 2) + j % 2, i // 2, j // 2]


def test_the_non_local_block_equals_its_positions_by_positions_form():
    block, x = stirred(NonLocal(6, groups=2)), torch.randn(1, 6, 4, 5)
    block.out = nn.Identity()
    query, key, value = (part(x).reshape(2, 3, 20).numpy() for part in (block.query, block.key, block.value))
    expected = [value[g] @ (query[g].T @ key[g]).T / 20 for g in range(2)]
    np.testing.assert_allclose(block(x).reshape(2, 3, 20), expected, atol=1e-4)


def test_nlsa_concatenates_its_two_parts_and_shuffles_the_channels():
    block, x = stirred(NLSA(16, groups=2)), torch.randn(1, 16, 4, 5)
    near, far = block.gates(x[:, [0, 1, 2, 3, 8, 9, 10, 11]]), block.non_local(x[:, [4, 5, 6, 7, 12, 13, 14, 15]])
    joined = torch.cat([near[:, :4], far[:, :4], near[:, 4:], far[:, 4:]], 1)
    torch.testing.assert_close(block(x), joined[:, [c + half for c in range(8) for half in (0, 8)]])


def test_nlsas_rejected_variants_differ_as_section_3_3_says():
    x, paper, shared = torch.randn(1, 8, 4, 5), stirred(NLSA(8, 1)), NLSA(8, 1, "shared").eval()
    shared.load_state_dict(paper.state_dict())
    moved = x + torch.tensor([1.0] * 4 + [0.0] * 4)[:, None, None]  # only the gates' half
    assert torch.equal(paper(x)[:, 1::2], paper(moved)[:, 1::2])
    assert not torch.allclose(shared(x)[:, 1::2], shared(moved)[:, 1::2])
    assert isinstance(NLSA(8, 1, "gated").non_local.key, SpatialGate)


def test_sppf_equals_pools_of_5_9_and_13():
    block, x = stirred(SPPF(4)), torch.randn(1, 4, 15, 15)
    pools = [nn.functional.max_pool2d(block.enter(x), side, 1, side // 2) for side in (1, 5, 9, 13)]
    torch.testing.assert_close(block(x), block.leave(torch.cat(pools, 1)))


def test_trf_spp_adds_three_atrous_fields_by_a_softmax_to_sppf():
    block, x = stirred(TRFSPP(4, (1, 2, 3))), torch.randn(1, 4, 7, 7) / 4
    blend = block.scts.blend
    logits = blend.choose(torch.cat([blend.squeeze[n](block.scts.fields[n](x)) for n in range(3)], 1)).double().numpy()
    weights = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    expected = block.sppf(x).numpy() + sum(weights[:, [n]] * block.fields[n](x).numpy() for n in range(3))
    np.testing.assert_allclose(block(x), expected, atol=1e-4)
    assert [field[0].dilation[0] for field in block.fields] == [1, 2, 3]


@pytest.mark.parametrize("name", ["nlsa-shared", "nlsa-gated", "se", "shuffle", "cbam", "eca", "coordinate"])
def test_every_alternative_keeps_the_shape_and_changes_the_features(name):
    x = torch.randn(2, 24, 5, 7)
    y = attention(name, 24, 16).eval()(x)
    assert y.shape == x.shape
    assert not torch.allclose(y, x)


@pytest.mark.parametrize(
    ("name", "settings", "gflops", "parameters"),
    [
        ("yolov5", {}, 15.9, 7.0e6),
        ("yolov5", ATTENTION, 22.1, None),
        ("yolov5", {"pooling": "trf-spp"}, 27.2, None),
        ("dsf-net", {}, 33.5, 24.5e6),
    ],
)
def test_costs_are_within_3_percent_of_the_papers(name, settings, gflops, parameters):
    with torch.device("meta"):
        counted = cost(build_network(name, 1, settings))
    assert counted == pytest.approx((parameters or counted[0], gflops), rel=0.03)


def test_the_first_pwsa_and_nlsa_cost_what_the_paper_says():
    layers = {layer["module"]: layer["gflops"] for layer in layer_costs(build_network("dsf-net"))}
    assert layers["backbone.attention.0"] == pytest.approx(2.11, rel=0.02)
    assert layers["laterals.0"] == pytest.approx(0.02, rel=0.05)
    assert sum(layers.values()) == pytest.approx(33.45, abs=0.01)
