import made
import numpy as np
import pytest

from sarship.datasets.anchors import fit_anchors
from sarship.datasets.audit import audit
from sarship.datasets.loading import open_dataset


def test_a_clean_set_has_no_findings(labelled):
    report = audit(open_dataset(labelled))
    assert (report["findings"], report["classes"], report["lists"]) == ([], {"ship": 28}, {"train": 10, "test": 4})


def test_boxes_shifted_by_one_pixel_are_reported(tmp_path):
    report = audit(open_dataset(made.voc_set(tmp_path, shift=-1)))
    assert report["offset_px"] == pytest.approx([1, 1], abs=0.15)
    assert "--shift 1.0,1.0" in report["findings"][0]


def test_a_copy_and_overlapping_tiles_across_lists_are_reported(tmp_path):
    scene, other = made.to_bytes(made.sea(500, 1400)), made.to_bytes(made.sea(500, 500, 1))
    tiles = {"train/a.jpg": scene[:, :500], "test/b.jpg": scene[21:, 377:877], "test/far.jpg": scene[:, 900:]}
    for name, pixels in (tiles | {"train/c.png": other, "test/d.jpg": other}).items():
        made.write_text(made.write_image(tmp_path / name, pixels).with_suffix(".txt"), "0 0.5 0.5 0.1 0.1")
    report = audit(open_dataset(tmp_path))
    assert report["duplicates_across_lists"] == [["d.jpg (test)", "c.png (train)"]]
    assert report["overlaps_across_lists"] == [["b.jpg (test)", "a.jpg (train)"]]


def test_anchors_settle_on_clusters_of_sizes():
    centres = np.array([[5, 4], [8, 30], [90, 40]])
    sizes = centres.repeat(50, 0) * np.random.default_rng(0).uniform(0.9, 1.1, (150, 2))
    np.testing.assert_allclose(fit_anchors(sizes, 3), centres, rtol=0.04)
