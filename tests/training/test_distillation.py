import pytest
import torch

import sarship
from sarship import SarshipError
from sarship.model_file import ModelFile
from sarship.networks.building import build_network
from sarship.networks.network import Prediction
from sarship.training.distillation import with_teacher


def test_a_pupil_is_drawn_to_its_teachers_scores_and_to_its_boxes_where_it_sees_a_ship():
    taught = Prediction(torch.full((1, 1, 64), -5.0), torch.full((1, 4, 64), 6.0))
    taught.logits[0, 0, 9] = 1
    assert sum(with_teacher({}, taught, taught).values()) == pytest.approx(0, abs=1e-5)

    own = Prediction(torch.zeros(1, 1, 64, requires_grad=True), torch.full((1, 4, 64), 3.0, requires_grad=True))
    sum(with_teacher({}, own, taught).values()).backward()
    assert torch.equal(own.logits.grad < 0, taught.logits > 0)
    assert torch.equal(own.distances.grad < 0, (taught.logits > 0).expand(1, 4, 64))


def test_a_taught_run_names_its_teacher_without_its_path(labelled, tiny, tmp_path):
    teacher = ModelFile.open("default").path
    path = sarship.train("default", labelled, tmp_path, steps=2, settings=tiny | {"teacher": teacher})
    assert ModelFile.open(path).card.trained["recipe"]["teacher"] == "default.safetensors"
    assert "loss/taught_box" in (tmp_path / "log.jsonl").read_text()


def test_a_teacher_with_other_cells_is_refused(labelled, tiny, tmp_path):
    with pytest.raises(SarshipError, match="cannot teach"):
        sarship.train("default", labelled, tmp_path, steps=2, settings=tiny | {"teacher": "dsf-net-small"})


def test_a_timm_backbone_gives_the_default_networks_cells():
    codes = torch.zeros(2, 1, 64, 96, dtype=torch.uint8)
    large = build_network("default", 1, {"backbone": "resnet10t", "pretrained": "none"})
    assert large(codes).distances.shape == build_network("default")(codes).distances.shape
