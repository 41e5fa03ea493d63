"""Inputs past the stated limits are refused, in a process that has little memory to do it in."""

import json
import resource
import struct
import subprocess
import sys
import zipfile

import made
import rasterio

from sarship.model_file import SHIPPED

CAP_BYTES = 1 << 30
REFUSE = """
import sys, sarship
from sarship.datasets.loading import open_dataset
from sarship.model_file import ModelFile
for path in sys.argv[1:]:
    try:
        (ModelFile.open if "model" in path else open_dataset if "labels" in path else sarship.open_scene)(path)
    except sarship.SarshipError as error:
        print(error)
"""


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.truncate(size)


def claiming(path, name, content, size):
    """A zip whose one member says that it unpacks to `size`."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.filelist[0].file_size = size


def test_inputs_past_the_limits_are_refused_with_the_limit(tmp_path):
    def tiff(name, side, **layout):
        rasterio.open(tmp_path / name, "w", "GTiff", side, side, 1, dtype="uint16", sparse_ok=True, **layout).close()

    tiff("wide.tif", 200_000, tiled=True, blockxsize=4096, blockysize=4096)
    tiff("strip.tif", 30_000, blockysize=30_000, compress="deflate")
    claiming(tmp_path / "bomb.zip", "measurement/vv.tiff", "", 1 << 40)
    claiming(tmp_path / "labels.zip", "a.png", "", 1 << 40)
    sparse(made.product(tmp_path / "long.SAFE", made.sea(9, 9)) / "annotation/vv.xml", 2 << 30)
    laughs = "".join(f'<!ENTITY e{nth + 1} "{f"&e{nth};" * 10}">' for nth in range(10))
    annotation = made.product(tmp_path / "laughs.SAFE", made.sea(9, 9)) / "annotation/vv.xml"
    annotation.write_text(
        f'<!DOCTYPE p [<!ENTITY e0 "ha">{laughs}]>' + annotation.read_text().replace("simulated", "&e10;")
    )
    sparse(made.voc_set(tmp_path / "labels", 1, 0) / "Annotations/im00.xml", 2 << 30)
    sparse(tmp_path / "huge.model", 5 << 30)
    stored = (SHIPPED / "default.safetensors").read_bytes()
    header = json.loads(stored[8 : 8 + struct.unpack("<Q", stored[:8])[0]])["__metadata__"]["sarship"]
    assert '"window_px": 1088' in header
    (tmp_path / "odd.model").write_bytes(stored.replace(b'window_px\\": 1088', b'window_px\\": 9e12'))

    expected = {
        "wide.tif": "20 gigapixels",
        "strip.tif": "500 megapixels",
        "bomb.zip": "32 GB",
        "labels.zip": "Unpack it yourself",
        "long.SAFE": "32 MB",
        "laughs.SAFE": "damaged",
        "labels": "32 MB",
        "huge.model": "4 GB",
        "odd.model": "out of range",
    }
    done = subprocess.run(
        [sys.executable, "-c", REFUSE, *expected],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr
    for words, line in zip(expected.values(), done.stdout.splitlines(), strict=True):
        assert words in line
