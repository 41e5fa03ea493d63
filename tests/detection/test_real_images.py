import json

import numpy as np
import pytest
from made import assert_ships_at
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import sarship
from sarship.datasets.loading import open_dataset


@pytest.mark.parametrize("model", ["default", "dsf-net-small", "swin-paff-small", "cfar"])
def test_mumbai_has_its_three_ships(data, model):
    ships = sarship.Detector(model).detect(data / "images/mumbai_amplitude.tif")
    assert_ships_at(ships, [(34, 38), (59, 260), (350, 317)])
    assert np.abs(ships.lon - 72.21).max() < 0.02
    assert np.abs(ships.lat - 19.29).max() < 0.02


def test_trieste_has_its_eleven_ships_and_few_other_rows(data, detector):
    ships = detector.detect(data / "images/trieste.jpg")
    for col, row in np.loadtxt(data / "images/trieste_ships.csv", delimiter=",", skiprows=1):
        assert np.hypot(ships.col - col, ships.row - row).min() < 10
    assert len(ships) <= 20


@pytest.mark.parametrize(
    ("name", "units", "polarisations", "pixel_m"),
    [
        ("hatteras_200m_vh.tiff", "amplitude", ["VH"], 200),
        ("kerala_200m.tif", "amplitude", [None], 200),
        ("spain_earth_engine_db.tif", "db", ["VV", "VH"], 9),
        ("wetland_utm_db.tif", "db", [None], 20),
        ("yasur_umbra_rotated.tiff", "display", [None], 0.6),
    ],
)
def test_files_as_users_bring_them_are_understood(data, name, units, polarisations, pixel_m):
    told = sarship.open_scene(data / "images" / name).describe()
    assert (told["units"], told["polarisations"]) == (units, polarisations)
    assert told["pixel_size_m"] == pytest.approx(pixel_m, rel=0.03)


def test_the_default_model_holds_its_ssdd_score_by_pycocotools(data, detector, tmp_path):
    dataset = open_dataset(data / "ssdd")
    evaluation = sarship.evaluate(detector, dataset)
    evaluation.save_predictions(tmp_path / "found.json")
    truth = COCO()
    notes = [note for sample in evaluation.samples for note in sample.coco_annotations(sample.image_id, 1)]
    truth.dataset = {
        "info": {},
        "images": [{"id": sample.image_id} for sample in evaluation.samples],
        "annotations": [{"id": nth, **note} for nth, note in enumerate(notes, 1)],
        "categories": [{"id": 1}],
    }
    truth.createIndex()
    oracle = COCOeval(truth, truth.loadRes(json.loads((tmp_path / "found.json").read_text())), "bbox")
    oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    assert [evaluation.scores["ap"], evaluation.scores["ap50"]] == pytest.approx(oracle.stats[:2], abs=1e-4)
    assert oracle.stats[0] >= 0.70
    assert oracle.stats[1] >= 0.975
    assert len(evaluation.part("inshore").samples) == 46
