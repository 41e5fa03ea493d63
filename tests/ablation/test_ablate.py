import json

import made
import pytest
import yaml

from sarship.ablation import runs
from sarship.ablation.studies import STUDIES
from sarship.training.plan import Plan


def test_a_users_study_runs_at_equal_steps_and_goes_on_where_it_stopped(command, labelled, tiny, tmp_path, monkeypatch):
    variants = {"plain": None, "the same": {"box_loss": "ciou"}, "tradeoff": {"box_loss": "r-tradeoff"}}
    made.write_text(
        tmp_path / "mine.yaml",
        yaml.safe_dump({"model": "default", "settings": tiny, "variants": variants}, sort_keys=False),
    )
    arguments = "ablate", "mine.yaml", "--data", labelled, "--out", "out", "--steps", 3, "--transfer", labelled
    assert command(*arguments).status == 0
    assert "mine: 4 runs, 2 of them done" in command(*arguments, "--seeds", 2).err

    monkeypatch.setattr(runs, "Run", None)  # nothing is left to train
    assert "| tradeoff |" in command(*arguments).out
    table = json.loads((tmp_path / "out/mine.json").read_text())
    assert [row["variant"] for row in table["rows"]] == list(variants)
    assert (table["rows"][1]["ap_gain_low"], table["rows"][1]["ap_gain_high"]) == (0, 0)  # paired
    assert list(table["transfer"][0]) == ["variant", "train", "test"]
    assert {json.loads(log.read_text().splitlines()[-1])["step"] for log in tmp_path.glob("out/runs/*/log.jsonl")} == {
        3
    }


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_the_papers_studies_have_distinct_valid_rows(study):
    plans = [Plan.fresh(study.model).changed({**study.settings, **changes}) for changes in study.variants.values()]
    assert len({repr(plan) for plan in plans}) == len(plans) >= 6
