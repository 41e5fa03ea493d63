import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import made
import pytest

import sarship
from sarship.cli import main

REAL_DATA = Path(os.environ.get("SARSHIP_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# A network and recipe that take a step in milliseconds.
TINY = {"network.widths": "8,16,16,16", "network.depths": "0,1,0,0", "windows.sides": "64", "batch": 1, "int8": False}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def data():
    if not REAL_DATA.is_dir():
        pytest.skip("no real data; set SARSHIP_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def detector():
    return sarship.Detector(device="cpu")


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return made.voc_set(tmp_path_factory.mktemp("labelled"))


@pytest.fixture(scope="session")
def tiny():
    return TINY | {"validations": 0}


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Run `sarship ...` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of a loopback server of `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, Path(__file__).with_name("server.py"), tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f"127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.fixture
def buckets(served, monkeypatch):
    """The folders of `tmp_path` as buckets of all three clouds."""
    settings = {
        "AWS_S3_ENDPOINT": served,
        "AWS_HTTPS": "NO",
        "AWS_VIRTUAL_HOSTING": "FALSE",
        "AWS_NO_SIGN_REQUEST": "YES",
        "CPL_GS_ENDPOINT": f"http://{served}/",
        "GS_NO_SIGN_REQUEST": "YES",
        "AZURE_STORAGE_CONNECTION_STRING": f"AccountName=a;AccountKey=YQ==;BlobEndpoint=http://{served}",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
