import pytest
import timm
import torch

from sarship import SarshipError
from sarship.networks.building import build_network
from sarship.networks.paff import ASFF, CSC, CrissCrossAttention
from sarship.networks.timm_backbone import SWIN_T, swin_shape


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def reach(block, row=3, col=20):
    """Which input positions one output position depends on."""
    x = torch.randn(1, 16, 19, 25, requires_grad=True)
    block.eval()(x)[0, :, row, col].sum().backward()
    return x.grad[0].abs().sum(0) > 0


def test_one_criss_cross_pass_reaches_a_row_and_a_column_only():
    expected = torch.zeros(19, 25, dtype=torch.bool)
    expected[3] = expected[:, 20] = True
    assert torch.equal(reach(CrissCrossAttention(16)), expected)


def test_two_passes_reach_everything():
    once, csc = CrissCrossAttention(16), CSC(16)
    assert reach(torch.nn.Sequential(once, once)).all()
    assert reach(csc).sum() == 1  # the gain starts at zero
    csc.gain.data.fill_(0.5)
    assert reach(csc).all()


def test_criss_cross_attention_is_a_softmax_over_the_cross_with_its_middle_once():
    block, x = CrissCrossAttention(8), torch.randn(1, 8, 4, 5)
    query, key, value = (part(x)[0] for part in (block.query, block.key, block.value))
    rows, cols = zip(*{(1, col) for col in range(5)} | {(row, 3) for row in range(4)}, strict=True)
    expected = x[0, :, 1, 3] + value[:, rows, cols] @ (query[:, 1, 3] @ key[:, rows, cols]).softmax(0)
    torch.testing.assert_close(block(x)[0, :, 1, 3], expected)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("level", range(3))
def test_asff_weights_sum_to_one_and_stay_finite_in_half_precision(level, half):
    block = ASFF([8, 16, 32], level).eval()
    block.blend.choose.weight.data *= 1e5  # logits far past what float16 holds
    grids = [300 * torch.randn(2, 8 << nth, 8 >> nth, 12 >> nth) for nth in range(3)]
    with torch.autocast("cpu", half):
        weights = block.blend.weights([resize(grid) for resize, grid in zip(block.resize, grids, strict=True)])
        fused = block(grids)
    torch.testing.assert_close(weights.sum(1), torch.ones(2, 8 >> level, 12 >> level))
    assert fused.shape == grids[level].shape
    assert fused.isfinite().all()


def test_swin_cc_starts_as_the_pretrained_swin_from_a_file(tmp_path):
    from safetensors.torch import save_file

    shape = swin_shape(16, (2, 2, 2, 2))
    original = timm.create_model(SWIN_T, **shape, strict_img_size=False, always_partition=True).eval()
    save_file(original.state_dict(), tmp_path / "swin.safetensors")
    settings = {"swin_width": 16, "swin_depths": (2, 2, 2, 2), "pretrained": tmp_path / "swin.safetensors"}
    network = build_network("swin-paff", 1, settings).eval()
    network.load_pretrained()
    image = torch.randn(1, 3, 96, 288)
    torch.testing.assert_close(original.norm(network.backbone.body(image)[-1]), original.forward_features(image))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"backbone": "no-such-net", "csc": False}, "or a timm model"), ({"backbone": "resnet10t"}, "csc=false")],
)
def test_a_backbone_that_cannot_serve_is_named(settings, message):
    with pytest.raises(SarshipError, match=message):
        build_network("swin-paff", 1, settings)
