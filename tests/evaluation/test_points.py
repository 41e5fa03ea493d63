import json

import made
import numpy as np
import pytest

import sarship

HEADER = "scene_id,detect_scene_row,detect_scene_column,vessel_length_m,confidence,distance_from_shore_km\n"


def test_pairs_are_gated_before_they_are_assigned(command, tmp_path):
    labels = made.write_text(tmp_path / "l.csv", HEADER + "".join(f"a,{at},{at},,HIGH,9\n" for at in (100, 200, 300)))
    ships = made.write_text(tmp_path / "s.csv", "scene,col,row\na.tif,101,101\na.tif,201,201\na.tif,50,50\n")
    scores = json.loads(command("score", ships, "--labels", labels, "--json").out)
    assert (scores["f1"], scores["shore_f1"], scores["length_accuracy"]) == (pytest.approx(2 / 3), None, None)


def test_low_confidence_shore_and_length(tmp_path):
    labels = (
        "a,100,100,100,HIGH,1\na,500,500,900,MEDIUM,50\na,900,900,,LOW,1\na,1500,100,,HIGH,0.5\nb,100,100,,HIGH,1\n"
    )
    ships = "scene,col,row,length_m,shore_km\na,100,110,120,1.1\na,500,500,450,50\na,900,900,30,1\nc,100,100,30,1\n"
    scores = sarship.score_points(
        made.write_text(tmp_path / "s.csv", ships), made.write_text(tmp_path / "l.csv", HEADER + labels)
    )
    assert [scores[name] for name in ("precision", "recall", "shore_f1", "length_accuracy")] == pytest.approx(
        [1, 2 / 3, 2 / 3, 0.85]
    )
    assert scores["labelled_scenes_left_out"] == 1


def test_an_xview3_folder_is_one_scene_and_is_scored_by_its_name(detector, tmp_path):
    (folder := tmp_path / "data/0157baf3866b2cf9v").mkdir(parents=True)
    for name, amplitude in (
        ("VV_dB", made.sea(300, 400)),
        ("VH_dB", made.three_ships()),
        ("bathymetry", made.sea(9, 9)),
    ):
        decibels = 20 * np.log10(amplitude / 600)
        decibels[:, :5] = -32768
        made.write_raster(folder / f"{name}.tif", decibels, nodata=-32768, **made.UTM)
    (ships,) = map(detector.detect, sarship.open_scenes(tmp_path / "data"))
    assert set(ships.polarisation) == {"VH"}
    rows = "".join(f"{folder.name},{row},{col},220,HIGH,900\n" for col, row in made.THREE_SHIPS)
    scores = sarship.score_points(ships, made.write_text(tmp_path / "l.csv", HEADER + rows))
    assert (scores["f1"], scores["length_accuracy"]) == (1, pytest.approx(1, abs=0.07))
