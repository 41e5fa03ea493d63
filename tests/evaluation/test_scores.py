import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import sarship
from sarship.boxes import to_xywh
from sarship.datasets.dataset import Dataset, Sample
from sarship.datasets.loading import open_dataset
from sarship.detection.candidates import Candidates
from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.pictures import verdicts
from sarship.evaluation.scores import precision_curves

COCO_FIGURES = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large")


def sample(nth, xyxy, class_id=None, ignored=None):
    xyxy, none = np.array(xyxy, float).reshape(-1, 4), np.zeros(len(xyxy), int)
    kinds, ignored = none if class_id is None else class_id, none > 0 if ignored is None else ignored
    return Sample(Path(f"{nth}.png"), nth, 999, 999, xyxy, kinds, ignored, frozenset())


def found(xyxy, score, class_id=None):
    return Candidates.of(
        np.array(xyxy).reshape(-1, 4), np.array(score), np.zeros(len(score), int) if class_id is None else class_id
    )


def scored(samples, detections, threshold=0.5, classes=1):
    dataset = Dataset("made", "COCO", list("ab"[:classes]), list(range(classes)), samples)
    return Evaluation("model", dataset, "all", samples, detections, threshold)


@pytest.mark.parametrize("seed", range(4))
def test_tied_scores_empty_images_crowds_and_classes_score_as_in_pycocotools(seed, tmp_path):
    rng, samples, detections = np.random.default_rng(seed), [], []
    for nth in range(1, 13):
        corner = rng.uniform(0, 700, (rng.choice([0, 3, 60]), 2))
        xyxy, kinds = np.hstack([corner, corner + rng.uniform(5, 150, corner.shape)]), rng.integers(2, size=len(corner))
        samples.append(sample(nth, xyxy, kinds, rng.random(len(xyxy)) < 0.05))
        guesses = np.vstack([*([xyxy] * rng.integers(6)), [[1, 1, 9, 9]]])
        guesses = (guesses + rng.uniform(-2, 2, guesses.shape)).round(2)
        detections.append(
            found(
                guesses,
                rng.integers(1, 6, len(guesses)) / 5,
                np.resize(np.append(kinds, 0)[: max(len(kinds), 1)], len(guesses)),
            )
        )
    evaluation = scored(samples, detections, classes=2)
    evaluation.save_predictions(tmp_path / "found.json")

    truth = COCO()
    notes = [note for each in samples for note in each.coco_annotations(each.image_id, 0)]
    truth.dataset = {"info": {}, "images": [{"id": s.image_id} for s in samples], "categories": [{"id": 0}, {"id": 1}]}
    truth.dataset["annotations"] = [{"id": nth, **note} for nth, note in enumerate(notes, 1)]
    truth.createIndex()
    oracle = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    assert [evaluation.scores[name] for name in COCO_FIGURES] == pytest.approx(oracle.stats[:6], abs=1e-9)
    # The bootstrap's own accumulation, with every image counted once, is the library's.
    assert np.mean([precision_curves(m) for m in evaluation.matching.classes.values()]) == pytest.approx(
        oracle.stats[0]
    )


def test_labels_scored_against_themselves_are_perfect_and_absent_sizes_are_not_applicable():
    report = scored([sample(1, [[0, 0, 9, 9]]), sample(2, [])], [found([0, 0, 9, 9], [1]), Candidates()]).report()
    assert [report[name] for name in (*COCO_FIGURES, "f1")] == pytest.approx([1, 1, 1, 1, None, None, 1])
    assert report["intervals"]["ap"] == pytest.approx([1, 1])


def test_no_predictions_score_zero_and_no_labels_score_nothing():
    missed = scored([sample(1, [[0, 0, 9, 9]])], [Candidates()]).report()
    assert (missed["ap"], missed["precision"], missed["recall"]) == (0, None, 0)
    empty = scored([sample(1, [])], [found([0, 0, 9, 9], [1])]).report()
    assert (empty["ap"], empty["precision"], empty["recall"], empty["intervals"]["ap"]) == (None, 0, None, None)


def test_precision_recall_and_pictures_count_at_the_threshold():
    truth = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]
    guesses = found([truth[1], [70, 0, 80, 10], truth[0]], [0.2, 0.6, 0.9])
    evaluation = scored([sample(1, []), sample(2, truth)], [found([0, 0, 5, 5], [0.1]), guesses])
    assert [evaluation.scores[name] for name in ("precision", "recall", "f1")] == pytest.approx([1 / 2, 1 / 3, 2 / 5])
    assert [each.tolist() for each in verdicts(evaluation, 1)] == [truth[:1], [[70, 0, 80, 10]], truth[1:]]


def test_results_may_spell_ids_as_floats_but_not_hold_nan(labelled, tmp_path):
    dataset = open_dataset(labelled)
    first = dataset.split("test")[0]
    entry = {"image_id": float(first.image_id), "category_id": 1.0, "bbox": to_xywh(first.xyxy[0]).tolist(), "score": 1}
    (tmp_path / "a.json").write_text(json.dumps([entry]))
    assert sarship.evaluate(data=dataset, results=tmp_path / "a.json").scores["recall"] == 1 / 8
    (tmp_path / "a.json").write_text(json.dumps([entry | {"score": np.nan}]))
    with pytest.raises(sarship.SarshipError, match="not a number"):
        sarship.evaluate(data=dataset, results=tmp_path / "a.json")


def test_recall_counts_past_cocos_hundred_boxes():
    truth = [[20 * nth, 0, 20 * nth + 9, 9] for nth in range(150)]
    assert scored([sample(1, truth)], [found(truth, [0.9] * 150)]).scores["recall"] == 1


def test_eval_scores_the_boxes_that_detect_gives_less_the_sets_offset(detector, labelled, tmp_path):
    dataset = replace(open_dataset(labelled), offset_px=0.5)
    evaluation = sarship.evaluate(detector, dataset)
    ships = detector.detect(evaluation.samples[0].path)
    np.testing.assert_allclose(evaluation.found[0].xyxy[: len(ships)], ships.xyxy - 0.5, atol=0.01)

    evaluation.save_predictions(tmp_path / "found.json")
    assert json.loads((tmp_path / "found.json").read_text())[0]["file_name"] == "im10.png"
    again = sarship.evaluate(data=dataset, results=tmp_path / "found.json", threshold=detector.threshold)
    assert again.scores == pytest.approx(evaluation.scores)
