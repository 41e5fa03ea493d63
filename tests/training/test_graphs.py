import made
import numpy as np
import openvino as ov
import pytest
import torch

from sarship import Detector
from sarship.catalogue import export
from sarship.detection.finders import NetworkFinder
from sarship.detection.torch_engine import TorchEngine
from sarship.model_file import ModelFile
from sarship.networks.building import build_network, load_network
from sarship.networks.network import cell_centres, to_corners
from sarship.scaling import Scaling
from sarship.training.graphs import onnx_graph

SHIPPED = ["default", "dsf-net-small", "swin-paff-small"]


def assert_same_boxes(graph, network):
    """At batch 3 and a size that is not square."""
    codes = np.stack(
        [Scaling().codes(made.hull(made.sea(96, 288, nth), 50 + 90 * nth, 40), made.SEA)[None] for nth in range(3)]
    )
    core = ov.Core()
    outputs = core.compile_model(core.read_model(graph), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(codes)
    with torch.no_grad():
        prediction = network.eval()(torch.from_numpy(codes))
    xyxy = to_corners(cell_centres(96, 288, network.strides, "cpu"), prediction.distances, 1)
    best = prediction.scores().amax(1, keepdim=True).topk(10).indices.numpy()
    np.testing.assert_allclose(outputs["scores"], prediction.scores(), atol=0.005)
    np.testing.assert_allclose(
        *(np.take_along_axis(np.asarray(each), best, 2) for each in (outputs["boxes"], xyxy)), atol=0.1
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_exports_with_pytorchs_boxes(name, tmp_path):
    export(name, tmp_path / "a.onnx")
    assert_same_boxes((tmp_path / "a.onnx").read_bytes(), load_network(ModelFile.open(name)))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("swin-paff-small", {"head": "anchors", "lateral_attention": "nlsa-gated", "pooling": "trf-spp"}),
        ("dsf-net-small", {"head": "decoupled", "neck": "paff", "main_attention": "cbam", "lateral_attention": "eca"}),
        ("yolov5", {"backbone": "resnet10t", "main_attention": "se", "lateral_attention": "shuffle"}),
    ],
)
def test_parts_of_both_papers_and_timm_combine_and_export(name, settings):
    torch.manual_seed(0)
    network = build_network(name, 2, settings)
    assert_same_boxes(onnx_graph(network), network)


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_pytorch_engine_finds_what_openvino_does(name, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    file = ModelFile.open(name)
    ships = Detector(NetworkFinder(file.card, TorchEngine(load_network(file), device))).detect(made.three_ships())
    made.assert_ships_at(ships, made.THREE_SHIPS)
    np.testing.assert_allclose(
        np.sort(ships.xyxy, 0), np.sort(Detector(name, device="cpu").detect(made.three_ships()).xyxy, 0), atol=0.5
    )
