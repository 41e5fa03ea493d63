import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sarship import boxes

BOX = st.tuples(st.integers(-50, 300), st.integers(-50, 300), st.integers(0, 200), st.integers(0, 200))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(BOX, max_size=40), st.sampled_from([0, boxes.FEW_BOXES]))
def test_overlapping_pairs_are_those_of_comparing_all_with_all(xywh, far_off):
    xywh = xywh + [(1000 + 20 * nth, 0, 10, 10) for nth in range(far_off)]
    xyxy = np.array([(x, y, x + w, y + h) for x, y, w, h in xywh], float).reshape(-1, 4)
    expected = np.argwhere(np.triu(boxes.shared_areas(xyxy[:, None], xyxy) > 0, 1)).tolist()
    assert np.transpose(boxes.overlapping_pairs(xyxy)).tolist() == expected
