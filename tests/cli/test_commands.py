import csv
import json
import re
import shlex
from pathlib import Path

import cv2
import made
import numpy as np
import pytest


@pytest.fixture
def scene(tmp_path):
    return made.write_raster(tmp_path / "a.tif", made.three_ships().astype(np.uint16), **made.UTM)


def test_detect_prints_a_table_and_says_the_units(command, scene):
    status, out, err = command("detect", scene)
    assert (status, len(out.splitlines()), err) == (0, 4, "a.tif: 3 ships (400 x 300, read as amplitude)\n")
    assert out.split()[:7] == ["id", "col", "row", "score", "contrast_db", "lon", "lat"]
    assert "read as power" in command("detect", scene, "--units", "power").err


def test_detect_draws_a_box_at_each_ship(command, scene):
    assert command("detect", scene, "--picture", "a.png").status == 0
    picture = cv2.imread("a.png")
    coloured = picture[..., 0] != picture[..., 2]
    assert all(coloured[row - 20 : row + 20, col - 20 : col + 20].any() for col, row in made.THREE_SHIPS)
    assert coloured.mean() < 0.01


def test_a_folder_with_one_bad_file_is_done_but_for_it(command, scene, tmp_path):
    made.write_image(tmp_path / "sub/b.png", made.to_bytes(made.three_ships()))
    made.write_text(tmp_path / "sub/c.jpg", "not a picture")
    status, _, err = command("detect", ".", "-o", "ships.csv")
    rows = list(csv.DictReader(Path("ships.csv").read_text().splitlines()))
    assert (status, "c.jpg is not an image" in err) == (3, True)
    assert [(row["id"], row["scene"], bool(row["lon"])) for row in rows[2:4]] == [
        ("3", "a.tif", True),
        ("4", "b.png", False),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect absent.tif", "does not exist"),
        ("detect notes.txt", "not an image"),
        ("detect empty.tif", "is empty"),
        ("detect cut.tif", "damaged"),
        ("detect cut.png", "damaged"),
        ("detect cut.jpg", "damaged"),
        ("detect complex.tif", "complex numbers"),
        ("detect bands.tif", "13 bands"),
        ("detect a.tif --model nothing", "no model"),
        ("detect a.tif --model notes.txt", "not a sarship model"),
        ("detect a.tif --model yolov5", "sarship train --model yolov5"),
        ("detect a.tif --threshold 50", "threshold"),
        ("detect a.tif --units watts", "Unknown units"),
        ("detect a.tif --pixel-size 0", "pixel size"),
        ("detect a.tif --threads 0", "threads"),
        ("detect a.tif --device tpu", "Unknown device"),
        ("detect a.tif --picture a.gif", "picture format"),
        ("detect a.tif -o ships.xlsx", "Cannot tell a format"),
        ("detect a.tif -o notes.txt/ships.csv", "not a folder"),
        ("info notes.txt", "not an image"),
        ("export cfar -o a.onnx", "not a network"),
        ("models nothing", "no model"),
        ("explain a.tif -o b.png --window 1,2", "COL,ROW,WIDTH,HEIGHT"),
        ("eval --data absent", "not a folder"),
        ("train --data . --out run --model nothing", "no network"),
        ("train --data . --out run --set rate", "KEY=VALUE"),
        ("train --data . --out run", "no VOC"),
        ("ablate notes.txt --data . --out run", "not a study"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(command, scene, tmp_path, arguments, message):
    made.write_text(tmp_path / "notes.txt", "1 2 3\n"), made.write_text(tmp_path / "empty.tif", "")
    made.write_raster(tmp_path / "complex.tif", np.ones((9, 9), np.complex64))
    made.write_raster(tmp_path / "bands.tif", np.ones((13, 9, 9), np.uint16))
    for whole in (
        scene,
        *(made.write_image(tmp_path / name, made.to_bytes(made.three_ships())) for name in ("w.png", "w.jpg")),
    ):
        whole.with_stem("cut").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    before = set(tmp_path.rglob("*"))
    status, out, err = command(
        *arguments.split(), *(["-o", "ships.gpkg"] if re.match("detect(?!.* -o)", arguments) else [])
    )
    assert (status, out, len(err.splitlines())) == (2, "", 1), err
    assert message in err
    assert set(tmp_path.rglob("*")) == before


def test_info_describes_the_scene(command, scene):
    told = json.loads(command("info", scene, "--json").out)
    assert (told["width"], told["height"], told["units"], told["dtype"]) == (400, 300, "amplitude", "uint16")
    assert told["corners_lonlat"][0] == pytest.approx([-33, 45.153477])


def test_models_lists_every_name_with_its_cost(command, monkeypatch):
    monkeypatch.setattr("sarship.networks.layers.SIDE_PX", 64)
    listed = {model["name"]: model for model in json.loads(command("models", "--json").out)}
    assert [name for name, model in listed.items() if not model["ready"]] == ["yolov5", "dsf-net", "yolox", "swin-paff"]
    assert listed["dsf-net"]["gflops"] == pytest.approx(33.5, rel=0.03)
    assert "TRFSPP" in command("models", "dsf-net-small", "--layers").out


def test_eval_compares_models_and_results_in_one_table(command, labelled):
    arguments = "eval", "--data", labelled
    report = json.loads(command(*arguments, "--json", "--predictions", "found.json", "--pictures", "worst").out)
    assert (report["ap50"], report["ap_large"], report["images"]) == (1, None, 4)
    assert len(list(Path("worst").iterdir())) == 4
    status, out, _ = command(
        *arguments, "--model", "default", "--model", "cfar", "--results", "found.json", "--curve", "pr.png"
    )
    assert (status, out.count("95% interval"), "n/a" in out, Path("pr.png").exists()) == (0, 3, True, True)


def test_the_readmes_commands_work(command, labelled, tmp_path):
    """Those that begin with `sarship`, with a small data set and one epoch in place of a user's."""
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    lines = re.findall(r"^sarship (.*)$", "".join(re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)), re.MULTILINE)
    assert len(lines) >= 5
    (tmp_path / "my-labels").symlink_to(labelled)
    for line in lines:
        quick = re.sub(r"--minutes \d+", "--epochs 1 --set batch=1 --set int8=false", line)
        outcome = command(*shlex.split(quick))
        assert outcome.status == 0, outcome.err
        if line == "demo":
            assert "Found 40 of its 40 ships, in 40 rows. Of the 4 that sent no AIS, 4 are called dark" in outcome.out
