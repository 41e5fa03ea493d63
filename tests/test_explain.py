import cv2
import made
import numpy as np
import pytest

from sarship.explain import explain_model
from sarship.model_file import ModelFile


@pytest.mark.parametrize("model", ["default", "dsf-net-small", "swin-paff-small"])
def test_features_answer_to_the_ship_and_grad_cam_peaks_there(model):
    maps = explain_model(ModelFile.open(model), made.hull(made.sea(200, 250), 170, 60))
    assert maps.features.shape == maps.grad_cam.shape == (200, 250)
    assert maps.features[60, 170] > np.quantile(maps.features, 0.9)
    assert np.hypot(*(np.unravel_index(maps.grad_cam.argmax(), (200, 250)) - np.array([60, 170]))) < 20


def test_the_picture_has_a_row_for_each_model(command, tmp_path):
    made.write_raster(tmp_path / "a.tif", made.three_ships())
    assert command("explain", "a.tif", "-o", "a.png", "--model", "default", "--model", "dsf-net-small").status == 0
    assert cv2.imread("a.png").shape == (2 * (480 + 28), 3 * 644, 3)
