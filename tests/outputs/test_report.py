"""The report, in headless Chromium. Skipped where there is none."""

import csv
import json
import shutil
from datetime import datetime

import made
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import sarship
from sarship.datasets.loading import open_dataset

HOSTILE = "=CMD(</script><img src=x onerror=alert(1)>)"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A matched ship, two dark ones, a ghost, and a vessel that is not seen."""
    folder, pixels = tmp_path_factory.mktemp("report"), made.sea(900, 700)
    for col, row, length, level in (
        (150, 200, 22, 4000),
        (150, 663, 22, 400),
        (400, 300, 12, 900),
        (560, 500, 30, 900),
    ):
        made.hull(pixels, col, row, length, level=level)
    scene = sarship.open_scene(made.product(folder / "<b>.SAFE", pixels))
    places = scene.geolocation.lonlat(np.array([[150.0, 200], [600, 100]]))
    rows = [
        f"21900000{nth},{datetime(2024, 6, 21, 17, 10, 30)},{lon},{lat},0,{HOSTILE}"
        for nth, (lon, lat) in enumerate(places)
    ]
    ais = made.write_text(folder / "a.csv", "\n".join(["mmsi,time,lon,lat,sog,name", *rows]))
    sarship.Detector(ais=ais, pictures=True).detect(scene).report(folder / "ships.html")
    return folder / "ships.html"


@pytest.fixture
def page(browser, report):
    context, faults = browser.new_context(offline=True, viewport={"width": 1500, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )
    page.goto(report.as_uri())
    yield page
    context.close()
    assert not faults


def column(page, heading):
    nth = page.locator("th").all_text_contents().index(heading)
    return page.locator(f"tbody td:nth-child({nth + 1})").all_text_contents()


def downloaded(page, button, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path)
    return path


def test_dark_vessels_come_first_and_names_stay_text(page):
    assert (column(page, "AIS"), column(page, "Name")) == (["dark", "dark", "matched"], ["", "", HOSTILE])
    assert (page.title(), page.locator("tbody img").count()) == ("<b>.SAFE", 3)


def test_the_table_sorts_and_filters(page):
    page.get_by_role("columnheader", name="Length m").click()
    assert [round(int(cell) / 100) for cell in column(page, "Length m")] == [1, 2, 3]
    page.get_by_label("Filter").fill("dark length > 150")
    assert [round(int(cell) / 100) for cell in column(page, "Length m")] == [3]
    assert column(page, "Decision") == [""]  # the letters typed there were no decisions


def test_the_other_tabs_say_what_was_set_aside_not_seen_and_run(page):
    page.get_by_role("tab", name="Set aside 1").click()
    assert column(page, "Reason")[0].startswith("azimuth ghost")
    page.get_by_role("tab", name="AIS not seen 1").click()
    assert column(page, "MMSI") == ["219000001"]
    page.get_by_role("tab", name="Run").click()
    expect(page.locator("#run")).to_contain_text("a.csv")


def test_the_overview_zooms_and_a_click_on_it_chooses_a_ship(page):
    def place(name):
        return np.array(page.evaluate("name => overview.place(found.find(row => kindOf(row) === name))", name))

    apart = np.linalg.norm(place("matched") - place("set aside"))
    page.locator("#overview").click(position=dict(zip("xy", place("set aside").tolist(), strict=True)))
    expect(page.locator("#heading")).to_contain_text("set aside")
    page.keyboard.press("+")
    assert np.linalg.norm(place("matched") - place("set aside")) == pytest.approx(1.6 * apart)


def test_decisions_by_key_survive_a_reload_and_move_to_another_browser(page, tmp_path):
    page.keyboard.type("arrz")
    page.reload()
    assert column(page, "Decision") == ["accepted", "rejected", ""]
    saved = downloaded(page, "Save decisions", tmp_path / "decisions.json")
    assert json.loads(saved.read_text())["format_version"] == 1
    page.evaluate("localStorage.clear()")
    page.reload()
    assert column(page, "Decision") == ["", "", ""]
    page.locator("#decisions-file").set_input_files(saved)
    expect(page.locator("#progress")).to_have_text("2 of 3 reviewed")


def test_a_review_exports_a_ship_list_and_labels_that_train(page, tmp_path, command):
    page.keyboard.type("ara")
    page.get_by_role("tab", name="Set aside 1").click()
    page.keyboard.type("a")
    rows = list(csv.DictReader(downloaded(page, "Export ships", tmp_path / "s.csv").read_text().splitlines()))
    assert sorted(row["ais_name"] for row in rows) == ["", "", f"'{HOSTILE}"]

    labels = downloaded(page, "Export labels", tmp_path / "labels.zip")
    samples = open_dataset(labels).samples
    assert sorted(len(sample.xyxy) for sample in samples) == [0, 1, 1, 1]
    for sample in (sample for sample in samples if len(sample.xyxy)):
        made.assert_ships_at(sarship.Detector().detect(sample.path), sample.xyxy.reshape(-1, 2, 2).mean(1))
    arguments = [
        "--init",
        "default",
        "--steps",
        2,
        "--set",
        "batch=1",
        "--set",
        "windows.sides=64",
        "--set",
        "int8=false",
    ]
    assert command("train", "--data", labels, "--out", "run", *arguments).status == 0
