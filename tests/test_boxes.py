import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sarship import boxes

BOX = st.tuples(st.integers(-50, 300), st.integers(-50, 300), st.integers(1, 200), st.integers(1, 200))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(BOX, max_size=40))
def test_overlapping_pairs_are_those_of_comparing_all_with_all(xywh):
    xyxy = np.array([(x, y, x + w, y + h) for x, y, w, h in xywh], float).reshape(-1, 4)
    expected = np.argwhere(np.triu(boxes.shared_areas(xyxy[:, None], xyxy) > 0, 1)).tolist()
    assert sorted(np.sort(np.transpose(boxes.overlapping_pairs(xyxy))).tolist()) == expected
