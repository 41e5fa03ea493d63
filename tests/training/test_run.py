import json

import made
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sarship
from sarship import SarshipError
from sarship.model_file import ModelFile
from sarship.training import loop, trainer
from sarship.training.plan import Plan


def assert_same_weights(first, second):
    first, second = ModelFile.open(first).weights(), ModelFile.open(second).weights()
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


@pytest.fixture(scope="module")
def four_epochs(labelled, tiny, tmp_path_factory):
    return sarship.train("default", labelled, tmp_path_factory.mktemp("four"), epochs=4, settings=tiny, device="cpu")


def test_two_epochs_and_two_more_give_the_weights_of_four(labelled, tiny, four_epochs, tmp_path):
    sarship.train("default", labelled, tmp_path, epochs=2, settings=tiny, device="cpu")
    assert_same_weights(sarship.train(data=labelled, out=tmp_path, epochs=4, resume=True, device="cpu"), four_epochs)


def test_an_interrupted_run_resumes_to_the_same_weights(labelled, tiny, four_epochs, tmp_path):
    def interrupt(share):
        if share > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sarship.train(
            "default",
            labelled,
            tmp_path,
            epochs=4,
            settings=tiny | {"checkpoint_minutes": 0},
            progress=interrupt,
            device="cpu",
        )
    assert_same_weights(sarship.train(data=labelled, out=tmp_path, resume=True, device="cpu"), four_epochs)


def test_a_run_leaves_its_log_curves_and_provenance(four_epochs):
    last = json.loads((four_epochs.parent / "log.jsonl").read_text().splitlines()[-1])
    trained = ModelFile.open(four_epochs).card.trained
    assert (last["step"], trained["steps"], trained["images"], trained["validation_images"]) == (7, 7, 9, 1)
    assert (four_epochs.parent / "curves.png").stat().st_size > 1000


def test_a_run_is_neither_overwritten_nor_resumed_on_other_data(labelled, four_epochs, tmp_path):
    with pytest.raises(SarshipError, match="--resume"):
        sarship.train("default", labelled, four_epochs.parent, epochs=1)
    with pytest.raises(SarshipError, match="give a larger one"):
        sarship.train("default", labelled, four_epochs.parent, epochs=2, resume=True)
    with pytest.raises(SarshipError, match="differs in its data"):
        sarship.train("default", made.voc_set(tmp_path, shift=1), four_epochs.parent, resume=True)


def test_a_nan_stops_with_a_diagnosis_and_the_last_good_checkpoint(labelled, tiny, tmp_path, monkeypatch):
    step = trainer.Trainer.step

    def poisoned(self, number, *arguments):
        if number == 2:
            self.network.stem[0].weight.data[0] = torch.nan
        return step(self, number, *arguments)

    with (
        monkeypatch.context() as patch,
        pytest.raises(SarshipError, match=r"step 3: the .*loss is not finite.*checkpoint"),
    ):
        patch.setattr(trainer.Trainer, "step", poisoned)
        sarship.train("default", labelled, tmp_path, epochs=4, settings=tiny | {"checkpoint_minutes": 0})
    assert trainer.read_checkpoint_header(tmp_path / loop.LAST)["step"] == 2
    weights = ModelFile.open(sarship.train(data=labelled, out=tmp_path, resume=True)).weights()
    assert all(np.isfinite(weight).all() for weight in weights.values())


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("default", {"network.widths": "16,16,16,16", "network.depths": "0,0,0,0"}),
        ("yolov5", {"network.width": 0.125, "rate": 0.003}),
        ("yolox", {"network.width": 0.125, "network.depth": 0.33, "closing": 0.2, "windows.mixup": 0.1, "rate": 0.004}),
    ],
)
def test_each_head_learns_two_classes_from_random_weights(tmp_path, model, settings):
    data = made.voc_set(tmp_path / "data", classes=("boat", "tanker"))
    plain = {"windows.sides": "64", "windows.tones": 0, "windows.zoom": "1,1", "batch": 1, "rate": 0.01, "int8": False}
    plain |= {"validations": 0, "warmup_steps": 10}
    epochs = 250 if model == "yolov5" else 100  # objectness has few cells to learn from
    path = sarship.train(model, data, tmp_path / "run", epochs=epochs, settings=plain | settings)
    ships = sarship.Detector(path, threshold=0.05).detect(data / "JPEGImages/im12.png")
    assert ships.class_names == ("boat", "tanker")
    assert sarship.evaluate(path, data).scores["ap50"] > 0.6


def test_fine_tuning_starts_from_the_models_skill_and_on_few_ships_keeps_its_threshold(labelled, tmp_path, caplog):
    settings = {"batch": 1, "windows.sides": "64", "int8": False}
    path = sarship.train(data=labelled, out=tmp_path, epochs=1, init="default", settings=settings)
    assert sarship.evaluate(path, labelled).scores["ap50"] > 0.9
    assert ModelFile.open(path).card.trained["init"]["data"] == "ssdd"
    assert ModelFile.open(path).card.threshold == ModelFile.open("default").card.threshold
    assert "flatters" not in caplog.text
    sarship.evaluate(path, labelled, "train")
    assert "flatters" in caplog.text


@pytest.mark.parametrize(
    ("model", "narrow", "windows", "optimiser", "epochs"),
    [("dsf-net", "dsf-net-small", 16, "sgd", 200), ("swin-paff", "swin-paff-small", 8, "adamw", 100)],
)
def test_the_papers_recipes_are_as_published_and_run(labelled, tmp_path, model, narrow, windows, optimiser, epochs):
    plan = Plan.fresh(model, "paper")
    assert (plan.recipe.batch * 256**2 / 640**2, plan.recipe.optimiser, plan.epochs) == (windows, optimiser, epochs)
    settings = {"windows.sides": "128", "batch": 1, "validation_share": 0}
    path = sarship.train(narrow, labelled, tmp_path, recipe="paper", epochs=3, settings=settings)
    rows = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert ModelFile.open(path).card.trained["steps"] == 8
    assert (rows[-1].get("loss/smooth_l1", 0) > 0) == (model == "swin-paff")


def test_tensorboard_reads_the_log(labelled, tiny, tmp_path):
    sarship.train(data=labelled, out=tmp_path, steps=2, settings=tiny)
    last = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])
    event = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss/box")[-1]
    assert (event.step, event.value) == (2, pytest.approx(last["loss/box"]))


def test_a_blend_lies_between_the_starting_and_the_learned_weights(labelled, tiny, tmp_path):
    start = sarship.train(data=labelled, out=tmp_path / "start", steps=1, settings=tiny)
    arguments = {"data": labelled, "out": tmp_path / "run", "init": start, "resume": True}
    learned = ModelFile.open(sarship.train(**arguments, steps=3, settings=tiny | {"rate": 0.5})).weights()
    blended = ModelFile.open(sarship.train(**arguments, settings={"blend": 0.25})).weights()
    first, name = (
        ModelFile.open(start).weights(),
        next(name for name in learned if name.startswith("stem") and "weight" in name),
    )
    assert np.abs(learned[name] - first[name]).max() > 0.01
    np.testing.assert_allclose(blended[name], 0.25 * first[name] + 0.75 * learned[name], atol=1e-3)
