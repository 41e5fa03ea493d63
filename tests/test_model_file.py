import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from sarship import Detector, SarshipError
from sarship.model_file import FORMAT_VERSION, ModelFile, shipped_models


def test_shipped_models_are_small_and_say_what_they_learned_from():
    assert set(shipped_models()) == {"default", "dsf-net-small", "swin-paff-small"}
    for name, path in shipped_models().items():
        card = ModelFile.open(name).card
        assert path.stat().st_size <= 10_000_000
        assert (card.network, card.trained["data"], card.class_names) == (name, "ssdd", ["ship"])


def test_a_later_format_is_refused_by_its_version(tmp_path):
    header = json.dumps({"kind": "model file", "format_version": FORMAT_VERSION + 1})
    save_file({"x": np.zeros(1)}, tmp_path / "next.safetensors", {"sarship": header})
    with pytest.raises(SarshipError, match="Upgrade sarship"):
        ModelFile.open(tmp_path / "next.safetensors")


@pytest.mark.parametrize("length", [0, 5, 100_000])
def test_a_truncated_model_is_named(tmp_path, length):
    (tmp_path / "cut.safetensors").write_bytes(shipped_models()["default"].read_bytes()[:length])
    with pytest.raises(SarshipError, match=r"cut\.safetensors is not a sarship model file, or is damaged"):
        Detector(tmp_path / "cut.safetensors")


def test_a_network_without_weights_names_the_command_that_trains_it():
    with pytest.raises(SarshipError, match="sarship train --model dsf-net "):
        Detector("dsf-net")
