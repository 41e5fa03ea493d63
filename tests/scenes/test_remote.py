import socket
import subprocess
import sys

import made
import pytest

import sarship
from sarship.scenes import raster

OPEN_IN_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import sarship

def rows(nth):
    try:
        with sarship.open_scene(f"s3://in{nth}/a.tif") as scene:
            return scene.read().shape[1]
    except sarship.SarshipError:
        return 0

print(sum(ThreadPoolExecutor(4).map(rows, range(80))))
"""


def test_threads_that_open_present_and_absent_objects_do_not_deadlock(buckets, tmp_path):
    """In a process of its own, since a deadlock holds the GIL."""
    for nth in range(0, 80, 2):
        (tmp_path / f"in{nth}").mkdir()
        (tmp_path / f"in{nth + 1}").mkdir()
        made.write_raster(tmp_path / f"in{nth}/a.tif", made.sea(100, 100))
    done = subprocess.run([sys.executable, "-c", OPEN_IN_THREADS], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("4000\n", "")


def test_a_server_that_falls_silent_is_given_up_on(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setitem(raster.REMOTE_OPTIONS, "GDAL_HTTP_LOW_SPEED_TIME", 1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(sarship.SarshipError, match="cannot be fetched"),
    ):
        sarship.open_scene(f"http://127.0.0.1:{silent.getsockname()[1]}/a.tif")
