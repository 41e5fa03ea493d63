"""Runs in processes of their own: several together, and one that is killed."""

import json
import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import sarship
from sarship.model_file import read_tensors

# Joined through a file, since torchrun's own meeting place listens on every interface.
MEMBER = """
import json, sys, torch, sarship
folder, rank, arguments = sys.argv[1:]
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", f"file://{folder}/meeting", world_size=2, rank=int(rank))
sarship.train(**json.loads(arguments), out=f"{folder}/two")
"""


def weights(folder):
    return read_tensors(folder / "checkpoint.safetensors", "checkpoint", 1, "average/")[1]


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_reach_the_weights_of_one_at_the_same_total_batch(labelled, tiny, tmp_path):
    settings = tiny | {
        "windows.sides": "96",
        "warmup_steps": 0,
        "mixed_precision": False,
        "optimiser": "sgd",
    }  # 7 windows
    arguments = {"data": str(labelled), "steps": 5, "settings": settings, "device": "cpu"}
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    members = [
        subprocess.Popen([sys.executable, "-c", MEMBER, tmp_path, rank, json.dumps(arguments)], env=environment)
        for rank in "01"
    ]
    sarship.train(**arguments, out=tmp_path / "one")
    sarship.train(**arguments | {"steps": 1}, out=tmp_path / "early")
    assert [member.wait(180) for member in members] == [0, 0]
    one, two, early = (weights(tmp_path / name) for name in ("one", "two", "early"))
    assert max(np.abs(one[name] - early[name]).max() for name in one if name.endswith("weight")) > 1e-3
    for name in one:
        np.testing.assert_allclose(two[name], one[name], atol=2e-5, err_msg=name)
    assert (tmp_path / "two/model.safetensors").exists()


def test_a_run_killed_at_a_random_moment_goes_on_to_the_same_weights(labelled, tiny, tmp_path):
    arguments = {"data": str(labelled), "steps": 14, "settings": tiny | {"checkpoint_minutes": 0.004}, "device": "cpu"}
    code = f"import sarship, torch; torch.set_num_threads({torch.get_num_threads()})\n"  # which decide the rounding
    code += f"sarship.train(**{arguments!r}, out={str(tmp_path / 'killed')!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not (tmp_path / "killed/log.jsonl").exists():
            time.sleep(0.01)
        time.sleep(random.Random(0).uniform(0, 0.4))
        process.kill()
    assert not (tmp_path / "killed/model.safetensors").exists()
    sarship.train(**arguments, out=tmp_path / "killed", resume=True)
    sarship.train(**arguments, out=tmp_path / "calm")
    np.testing.assert_equal(weights(tmp_path / "killed"), weights(tmp_path / "calm"))
    assert not list(tmp_path.rglob(".sarship-*"))


def test_mined_windows_are_those_that_mislead_and_stay_with_the_run(labelled, tmp_path):
    settings = {"batch": 1, "windows.sides": "128", "int8": False, "windows.mined": 0.5, "windows.mined_from": 150}
    sarship.train(data=labelled, out=tmp_path, steps=1, init="default", settings=settings | {"windows.simulated": 1})
    mined = read_tensors(tmp_path / "checkpoint.safetensors", "checkpoint", 1, "none")[0]["mined"]
    assert 0 < len(mined) < 40
    sarship.train(data=labelled, out=tmp_path, steps=2, resume=True)
    assert read_tensors(tmp_path / "checkpoint.safetensors", "checkpoint", 1, "none")[0]["mined"] == mined
    with pytest.raises(sarship.SarshipError, match="Give one with --init"):
        sarship.train(data=labelled, out=tmp_path / "fresh", steps=1, settings=settings)
