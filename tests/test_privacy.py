"""What a fresh process loads and sends."""

import os
import subprocess
import sys

import made

from sarship.maritime.coastline import index_path

# Every attempt to reach or look up another host is recorded and stopped, in this process and in any that it forks.
WATCH = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        if "'127.0.0.1'" in repr(arguments[event != "socket.getaddrinfo" :]):
            return
        open("attempts.log", "a").write(f"{event} {arguments}")
        raise OSError("no network in this test")
sys.addaudithook(watch)
"""


def run_watched(code, folder):
    """With none of the opt-outs that a developer's machine may have."""
    bare = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and not name.endswith("CI")}
    made.write_text(folder / "sitecustomize.py", WATCH)  # so that processes which it starts are watched too
    own = {"HOME": str(folder), "PYTHONPATH": str(folder), "SARSHIP_CACHE": str(index_path().parent)}
    subprocess.run([sys.executable, "-c", "import sys\n" + code], cwd=folder, env=bare | own, check=True)
    assert not (folder / "attempts.log").exists(), (folder / "attempts.log").read_text()
    assert not (folder / "intel").exists()  # where OpenVINO keeps the identity it reports under


def test_detection_sends_nothing_and_needs_no_pytorch(tmp_path):
    made.write_raster(tmp_path / "a.tif", made.three_ships(), **made.UTM)
    code = """
sys.modules.update(dict.fromkeys(["torch", "timm", "onnx", "nncf", "matplotlib"]))
import sarship, sarship.catalogue
ships = sarship.Detector().detect("a.tif")
ships.save("a.gpkg")
open("a.csv", "w").write("mmsi,time,lon,lat\\n219000001,2024-06-21T17:10:30,-33,45.1")
detector = sarship.Detector(ais="a.csv", aoi="a.searched.gpkg", exclude="a.csv", pictures=True)
detector.detect("a.tif", time="2024-06-21T17:10:30").report("a.html")
sarship.catalogue.export("default", "a.onnx")
assert len(ships) == 3 and len(sarship.catalogue.list_models()) == 8
"""
    run_watched(code, tmp_path)


def test_training_and_quantising_send_nothing_and_need_nothing_geospatial(tmp_path, labelled):
    code = f"""
sys.modules.update(dict.fromkeys(["rasterio", "pyogrio", "shapely"]))
import sarship
settings = {{"batch": 1, "windows.sides": "64"}}
sarship.train(data={str(labelled)!r}, out="run", epochs=1, init="default", settings=settings)
assert "nncf" in sys.modules
"""
    run_watched(code, tmp_path)


def test_a_local_batch_sends_nothing(tmp_path):
    made.write_raster(tmp_path / "a.tif", made.three_ships(), **made.UTM)
    run_watched("import sarship\nassert len(sarship.run_batch('a.tif', 'out').ships) == 3", tmp_path)


def test_help_loads_no_numerical_library(tmp_path):
    run_watched("import sarship.cli\nassert 'numpy' not in sys.modules", tmp_path)
