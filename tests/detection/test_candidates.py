import numpy as np
import pytest

from sarship.detection.candidates import Candidates, merge_cells, merge_views


def boxed(*rows):
    table = np.array(rows, float)
    return Candidates.of(table[:, :4], table[:, 4], np.zeros(len(table), int))


def test_cells_of_one_ship_vote_on_its_box():
    merged = merge_cells(boxed([0, 0, 10, 10, 0.8], [0, 0, 12.5, 10, 0.8], [0, 0, 14, 10, 0.1]))
    assert merged.score.tolist() == [0.8]
    assert merged.xyxy[0, 2] == pytest.approx(
        (10 + 0.8 * 12.5) / 1.8
    )  # the second by its IoU; the faint one not at all


def test_a_box_suppressed_does_not_suppress():
    merged = merge_cells(boxed([0, 0, 10, 10, 0.9], [2, 0, 12, 10, 0.8], [4, 0, 14, 10, 0.7]))
    assert (len(merged), merged.score[1]) == (2, 0.7)


def test_two_slanted_hulls_seen_in_two_polarisations_stay_two():
    one, other = [0, 0, 30, 30], [6, 6, 36, 36]
    merged = merge_views([boxed([*one, 0.9], [*other, 0.6]), boxed([*one, 0.7], [*other, 0.8])])
    assert sorted(merged.xyxy.tolist()) == [one, other]


def test_a_hull_and_its_brightest_part_join_their_scores_and_a_neighbour_does_not():
    merged = merge_cells(boxed([0, 0, 20, 10, 0.3], [12, 1, 20, 9, 0.29], [19, 0, 39, 10, 0.28]))
    assert merged.xyxy[:, 0].tolist() == [0, 19]
    assert merged.score.tolist() == pytest.approx([0.370, 0.28], abs=0.001)
