"""What a fresh process loads and sends."""

import os
import subprocess
import sys

import made

# Every attempt to reach or look up a host is recorded and stopped, in this process and in any that it forks.
WATCH = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        open("attempts.log", "a").write(f"{event} {arguments}")
        raise OSError("no network in this test")
sys.addaudithook(watch)
"""


def run_watched(code, folder):
    """With none of the opt-outs that a developer's machine may have."""
    bare = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and not name.endswith("CI")}
    subprocess.run([sys.executable, "-c", WATCH + code], cwd=folder, env=bare | {"HOME": str(folder)}, check=True)
    assert not (folder / "attempts.log").exists(), (folder / "attempts.log").read_text()
    assert not (folder / "intel").exists()  # where OpenVINO keeps the identity it reports under


def test_detection_sends_nothing_and_needs_no_pytorch(tmp_path):
    made.write_raster(tmp_path / "a.tif", made.three_ships(), **made.UTM)
    code = """
sys.modules.update(dict.fromkeys(["torch", "timm", "onnx", "nncf", "matplotlib"]))
import sarship, sarship.catalogue
ships = sarship.Detector().detect("a.tif")
ships.save("a.gpkg")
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


def test_help_loads_no_numerical_library(tmp_path):
    run_watched("import sarship.cli\nassert 'numpy' not in sys.modules", tmp_path)
