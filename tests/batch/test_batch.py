import csv
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import made
import numpy as np
import psutil
import pytest

import sarship
from sarship.batch.results import read_result
from sarship.files import LOCK, exclusive

STORED = Path(__file__).with_name("result-v1.json")


@pytest.fixture(scope="module")
def cluster():
    """Threads of this process, which start at once."""
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def scenes(tmp_path):
    (folder := tmp_path / "in").mkdir()
    made.write_raster(folder / "ships.tif", made.three_ships(), **made.UTM)
    made.write_raster(folder / "empty.tif", made.sea(200, 200), **made.UTM)
    made.write_raster(folder / "land.tif", made.sea(200, 200), **made.placed_at(2, 47))
    made.write_text(folder / "broken.tif", "not an image")
    return folder


def statuses(folder):
    return {row["scene"]: row["status"] for row in csv.DictReader((folder / "status.csv").read_text().splitlines())}


def test_one_bad_scene_fails_alone_and_a_rerun_skips_what_is_done(command, cluster, scenes, tmp_path):
    status, _, err = command("batch", scenes, "--out", "out", "--scheduler", cluster)
    assert (status, "broken.tif is not an image" in err) == (3, True)
    expected = {
        "broken.tif": "failed",
        "empty.tif": "no ships",
        "land.tif": "no water searched",
        "ships.tif": "ships found",
    }
    assert statuses(tmp_path / "out") == expected
    command("detect", scenes, "-o", "direct.csv")
    assert Path("out/ships.csv").read_text() == Path("direct.csv").read_text()

    (scenes / "broken.tif").unlink()
    assert sarship.run_batch(scenes, "out", scheduler=cluster).searched == 0
    made.write_raster(scenes / "empty.tif", made.three_ships(), **made.UTM)
    again = sarship.run_batch(scenes, "out", scheduler=cluster)
    assert (again.searched, len(again.ships)) == (1, 6)
    for change in ({"threshold": 0.3}, {"model": "cfar"}, {"land": "none"}):
        assert sarship.run_batch(scenes, "out", scheduler=cluster, **change).searched == 3
    assert sarship.run_batch(scenes, "out", scheduler=cluster).searched == 0


def test_globs_and_lists(cluster, scenes, tmp_path):
    listed = made.write_text(tmp_path / "list.txt", '\ufeff# mine\r\n\r\n"in/ships.tif"\r\nin/gone.tif \r\n')
    done = sarship.run_batch([listed, f"{scenes}/e*"], tmp_path / "out", scheduler=cluster)
    assert statuses(tmp_path / "out") == {"ships.tif": "ships found", "gone.tif": "failed", "empty.tif": "no ships"}
    stored = json.loads((tmp_path / "out" / done.status.result[0]).read_text())
    assert (stored["input"]["path"], stored["settings"]["model"]) == (str(scenes / "ships.tif"), "default")
    assert stored["timings"]["seconds"] > 0
    with pytest.raises(sarship.SarshipError, match="matches no scene"):
        sarship.run_batch(f"{scenes}/x*", tmp_path / "out")


def test_a_folder_that_is_not_a_batchs_own_or_is_in_use_is_left_alone(scenes, tmp_path):
    made.write_text(tmp_path / "mine/ships.csv", "my own")
    with pytest.raises(sarship.SarshipError, match="no batch wrote it"):
        sarship.run_batch(scenes, tmp_path / "mine")
    register = made.write_text(tmp_path / "out/structures.csv", "lon,lat\n1,2\n")
    (tmp_path / "out" / LOCK).touch()
    with pytest.raises(sarship.SarshipError, match="is an input"):
        sarship.run_batch(scenes, tmp_path / "out", exclude=register)
    with exclusive(tmp_path / "out" / LOCK, wait_s=0), pytest.raises(sarship.SarshipError, match="another sarship"):
        sarship.run_batch(scenes, tmp_path / "out")


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_an_image_in_a_bucket_is_read_in_place(scheme, buckets, cluster, scenes, tmp_path):
    urls = [f"{scheme}://in/ships.tif", f"{scheme}://in/gone.tif"]
    assert sarship.run_batch(urls, tmp_path / "out", scheduler=cluster).status.ships.tolist() == [3, ""]


def test_urls_are_read_and_their_keys_are_not_kept(served, cluster, scenes, tmp_path):
    shutil.make_archive(scenes / "product", "zip", made.product(tmp_path / "a.SAFE", made.three_ships()))
    urls = [f"http://{served}/in/{name}?key=SECRET" for name in ("ships.tif", "product.zip", "gone.tif", "broken.tif")]
    done = sarship.run_batch(urls, tmp_path / "out", scheduler=cluster)
    assert sarship.run_batch(urls[:2], tmp_path / "out", scheduler=cluster).searched == 0
    assert (done.status.ships.tolist(), "404" in done.status.message[2]) == ([3, 3, "", ""], True)
    assert "SECRET" not in str(done.status.message)
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"SECRET" in path.read_bytes()]


def test_a_result_of_format_1_opens_whole_and_a_later_one_is_refused(tmp_path):
    ships = read_result(STORED)
    assert (len(ships), len(ships.searched), ships.scenes[0].status) == (3, 1, "ships found")
    assert ships.plain() == json.loads(STORED.read_text())["tables"]["ships"]
    later = made.write_text(
        tmp_path / "a.json", STORED.read_text().replace('"format_version": 1', '"format_version": 9')
    )
    with pytest.raises(sarship.SarshipError, match="Upgrade sarship"):
        read_result(later)


@pytest.fixture(scope="module")
def many(tmp_path_factory, detector):
    """A folder of scenes, and the table that an undisturbed search of them gives."""
    folder = tmp_path_factory.mktemp("many")
    for nth in range(40):
        made.write_raster(folder / f"{nth:02}.tif", made.hull(made.sea(600, 700, nth), 100 + nth, 99).astype(np.uint16))
    sarship.Detections.concatenate(map(detector.detect, sarship.open_scenes(folder))).save(folder / "ships.csv")
    return folder


def started(many, out, **options):
    """A batch on local workers, once it has stored a few scenes."""
    command = [sys.executable, "-m", "sarship", "batch", many, "--out", out, "--workers", "2", "--format", "csv"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)
    wanted = len(list(out.glob("scenes/*.json"))) + random.Random(len(list(out.rglob("*")))).randint(1, 6)
    while process.poll() is None and len(list(out.glob("scenes/*.json"))) < wanted:
        time.sleep(0.01)
    return process


def test_a_batch_that_is_killed_interrupted_and_short_of_disk_ends_as_an_undisturbed_one(many, tmp_path):
    out = tmp_path / "out"
    full = started(many, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700)))
    assert ("Cannot write" in full.communicate()[1], full.returncode) == (True, 2)
    assert not list(out.glob("scenes/*"))

    for stop in (signal.SIGKILL, signal.SIGINT):
        process = started(many, out)
        family = psutil.Process(process.pid).children(recursive=True)
        listening = {each.laddr.ip for one in (psutil.Process(process.pid), *family) for each in one.net_connections()}
        os.killpg(process.pid, stop)
        assert ("Traceback" in process.communicate(timeout=30)[1], listening) == (False, {"127.0.0.1"})
        assert not (out / "ships.csv").exists()

    process = started(many, out)
    max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()  # a worker
    said = process.communicate(timeout=120)[1]
    assert ("status ships found: 40." in said, process.returncode) == (True, 0), said
    assert (out / "ships.csv").read_text() == (many / "ships.csv").read_text()
    assert not list(out.rglob(".sarship-*"))
