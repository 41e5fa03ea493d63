"""Scored boxes on their way to becoming ships, and their merging into one box for each ship."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship import boxes

SAME_SHIP_IOU = 0.6  # two slanted hulls side by side overlap by a little less
SAME_SHIP_IOU_ACROSS_VIEWS = 0.3  # another window or polarisation draws the same ship less alike
PART_INSIDE = 0.85  # a box this far inside another is a part of the same ship,
PART_AREA = 0.2  # unless it is smaller than this share of it: then it is a boat beside a slanted hull
PIECE_INSIDE, PIECE_LENGTH = 0.7, 0.1  # likewise, for what was seen close up of a long ship
VOTE_IOU = 0.6
VOTE_SCORE_SHARE = 0.5  # of the leader's score; so a ship's box does not depend on the threshold
# Where a faint ship might be boxed whole or by its brightest part alone, the two answers share its score.
RIVAL_IOU, RIVAL_INSIDE = 0.5, 0.5
RIVAL_POWER = 3  # under the focal loss, a score goes as about the cube root of a probability
MOST_FROM_A_RIVAL = 2 ** (1 / RIVAL_POWER)


@dataclass(frozen=True)
class Candidates:
    xyxy: NDArray = field(default_factory=lambda: np.empty((0, 4)))
    score: NDArray = field(default_factory=lambda: np.empty(0))
    class_id: NDArray = field(default_factory=lambda: np.empty(0, int))
    band: NDArray = field(default_factory=lambda: np.empty(0, int))  # the polarisation that showed it
    contrast_db: NDArray = field(default_factory=lambda: np.empty(0))
    unsettled: NDArray = field(default_factory=lambda: np.empty(0, bool))  # cut by its window's edge, or a near miss
    long: NDArray = field(default_factory=lambda: np.empty(0, bool))  # seen from afar, being too long to see whole
    chip: NDArray = field(default_factory=lambda: np.empty(0, object))  # the pixels around it, where they are kept

    @classmethod
    def of(cls, xyxy: NDArray, score: NDArray, class_id: NDArray) -> "Candidates":
        zeros = np.zeros(len(score), int)
        unknown = zeros, zeros + np.nan, zeros > 0, zeros > 0, np.empty(len(score), object)
        return cls(xyxy.astype(float), score.astype(float), class_id, *unknown)

    @classmethod
    def join(cls, parts: Sequence["Candidates"]) -> "Candidates":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in (cls(), *parts)), strict=True)))

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, which: Any) -> "Candidates":
        return Candidates(*[column[which] for column in vars(self).values()])


def merge_cells(found: Candidates) -> Candidates:
    """One box for each ship from the many cells that answer to it: their mean box, and the best one's score.

    That score is joined with the best for any quite other box in the same place.
    """
    found = found[np.argsort(-found.score, kind="stable")]
    first, second, iou, inside, part = _overlaps(found.xyxy)
    leads = _leaders(len(found), first, second, (iou > SAME_SHIP_IOU) | part)
    led = np.flatnonzero(leads[first])
    first, second, iou, inside = first[led], second[led], iou[led], inside[led]
    heard = found.score[second] >= VOTE_SCORE_SHARE * found.score[first]
    votes = heard & (iou > VOTE_IOU)
    weight = found.score**2
    total, summed = weight.copy(), found.xyxy * weight[:, None]
    vote = weight[second[votes]] * iou[votes]
    np.add.at(total, first[votes], vote)
    np.add.at(summed, first[votes], found.xyxy[second[votes]] * vote[:, None])

    near = np.flatnonzero(inside > RIVAL_INSIDE)
    near = near[np.unique(second[near], return_index=True)[1]]  # a cell speaks for its best leader alone
    near = near[heard[near] & (iou[near] < RIVAL_IOU)]
    chance, rival = found.score**RIVAL_POWER, np.zeros(len(found))
    np.maximum.at(rival, first[near], chance[second[near]])
    score = np.where(rival > 0, (chance + rival - chance * rival) ** (1 / RIVAL_POWER), found.score)
    return replace(found, xyxy=summed / total[:, None], score=score)[leads]


def merge_views(views: Sequence[Candidates]) -> Candidates:
    """One box for each ship from windows and polarisations that may each have seen it. Settled boxes come first."""
    found = Candidates.join(views)
    view = np.repeat(np.arange(len(views)), [len(each) for each in views])
    order = np.lexsort((-found.score, found.unsettled))
    order = order[~_pieces_of_long_ships(found)[order]]
    found, view = found[order], view[order]
    first, second, iou, _, part = _overlaps(found.xyxy)
    same = (view[first] != view[second]) & ((iou > SAME_SHIP_IOU_ACROSS_VIEWS) | part)
    # A view that tells two hulls apart is believed over one that saw them as one: each box stands for one box a view.
    by_overlap = np.flatnonzero(same)[np.argsort(-iou[same], kind="stable")]
    _, closest = np.unique(first[by_overlap] * len(views) + view[second[by_overlap]], return_index=True)
    same &= part | np.isin(np.arange(len(same)), by_overlap[closest])
    return found[_leaders(len(found), first, second, same)]


def _pieces_of_long_ships(found: Candidates) -> NDArray:
    """Seen close up, a long ship falls into pieces, which are too small for the usual rule to take as its parts."""
    pieces = np.zeros(len(found), bool)
    for whole, score in zip(found.xyxy[found.long], found.score[found.long], strict=True):
        inside = boxes.shared_areas(found.xyxy, whole) > PIECE_INSIDE * boxes.areas(found.xyxy)
        no_boat = boxes.sizes(found.xyxy).max(1) > PIECE_LENGTH * boxes.sizes(whole).max()
        pieces |= inside & no_boat & ~found.long & (found.score < score)
    return pieces


def _overlaps(xyxy: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray, NDArray]:
    """Overlapping pairs, earlier box first and sorted by it.

    With their IoU, the share of the smaller that is inside the other, and whether it is a part of the other.
    """
    first, second = boxes.overlapping_pairs(xyxy)
    shared, areas = boxes.shared_areas(xyxy.take(first, 0), xyxy.take(second, 0)), boxes.areas(xyxy)
    small, large = np.minimum(areas[first], areas[second]), np.maximum(areas[first], areas[second])
    inside = shared / small
    return (
        first,
        second,
        shared / (small + large - shared),
        inside,
        (inside > PART_INSIDE) & (small > PART_AREA * large),
    )


def _leaders(count: int, first: NDArray, second: NDArray, same: NDArray) -> NDArray:
    """Greedy suppression: a box stays unless an earlier box that stays is the same ship."""
    first, second = first[same], second[same]
    leads = np.ones(count, bool)
    for owner, (start, end) in enumerate(pairwise(np.searchsorted(first, np.arange(count + 1)).tolist())):
        if start < end and leads[owner]:
            leads[second[start:end]] = False
    return leads
