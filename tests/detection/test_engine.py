"""The compiled graph that is kept between runs."""

import made
import numpy as np
import pytest

from sarship import Detector
from sarship.detection.openvino_engine import OpenVinoEngine
from sarship.model_file import SHIPPED, ModelFile

CODES = np.random.default_rng(0).integers(60, 120, (64, 96), np.uint8)


def scores(model, kept=None):
    return OpenVinoEngine(ModelFile.open(model).graphs, 1, model, kept).run(CODES)[0]


def test_a_kept_graph_is_used_unless_it_is_damaged_or_of_another_model(tmp_path):
    kept = tmp_path / "a.compiled"
    scores("dsf-net-small", kept)
    expected = scores("default")
    np.testing.assert_array_equal(scores("default", kept), expected)

    whole, written = kept.read_bytes(), kept.stat().st_ino
    np.testing.assert_array_equal(scores("default", kept), expected)
    assert kept.stat().st_ino == written

    kept.write_bytes(whole[: len(whole) // 2] + bytes(1000) + whole[len(whole) // 2 + 1000 :])
    np.testing.assert_array_equal(scores("default", kept), expected)
    assert kept.stat().st_ino != written


@pytest.mark.parametrize(("cache", "kept"), [("cache", ["default.compiled"]), ("own.safetensors/cache", [])])
def test_only_shipped_models_are_kept_and_only_where_they_can_be(tmp_path, monkeypatch, cache, kept):
    own = tmp_path / "own.safetensors"
    own.write_bytes((SHIPPED / "default.safetensors").read_bytes())
    monkeypatch.setenv("SARSHIP_CACHE", str(tmp_path / cache))
    for model in ("default", own):
        assert len(Detector(model, device="cpu").detect(made.three_ships())) == 3
    assert [path.name for path in tmp_path.rglob("*.compiled")] == kept
