"""`ablate`: train and score each variant of a study, over seeds, at equal steps."""

import hashlib
import json
import logging
import multiprocessing
import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from sarship.ablation.studies import Study, find_study
from sarship.ablation.table import Row, write_tables
from sarship.datasets.dataset import Dataset
from sarship.datasets.loading import open_dataset
from sarship.errors import SarshipError
from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.results import read_results
from sarship.files import write_bytes
from sarship.hardware import usable_cores, wants_cuda
from sarship.model_file import ModelFile
from sarship.networks.building import load_network
from sarship.progress import Progress, silent
from sarship.settings import flatten
from sarship.training.finishing import Validation, write_model
from sarship.training.loop import LAST, STEADY
from sarship.training.plan import Plan, fingerprint
from sarship.training.run import MODEL, Run

DEFAULT_STEPS = 2000
RESULT = "result.json"

logger = logging.getLogger("sarship")


@dataclass(frozen=True)
class Job:
    """One variant with one seed. Its folder is named for all that decides the result, so studies share runs."""

    model: str
    settings: Mapping[str, Any]
    steps: int
    folder: Path

    def predictions(self, dataset: Dataset, split: str) -> Path:
        return self.folder / f"{dataset.name}-{split}-{fingerprint(dataset, dataset.split(split))[:8]}.json"

    def finish(self, dataset: Dataset, scored: list[tuple[Dataset, str]], device: str, cores: int) -> None:
        torch.set_num_threads(cores)
        cuda = wants_cuda(device)
        settings = {"workers": max(cores - 1, 1) if cuda else 0, **self.settings}
        if not (self.folder / RESULT).exists():
            run = Run(self.model, dataset, self.folder, settings=settings, resume=True, device=device)
            network = run.learn(steps=self.steps)
            card = write_model(self.folder / MODEL, network, run.validation, run.batches, run.plan.recipe)
            result = {"threshold": card.threshold, "parameters": card.parameters, "gflops": card.gflops}
            write_bytes(self.folder / RESULT, json.dumps({**result, "settings": self.settings}).encode())
        for name in (LAST, STEADY):
            (self.folder / name).unlink(missing_ok=True)
        for data, split in scored:
            if not self.predictions(data, split).exists():
                file = ModelFile.open(self.folder)
                network = load_network(file).to("cuda" if cuda else "cpu")
                found = Validation(data, data.split(split), file.card).of_network(network)
                found.save_predictions(self.predictions(data, split))

    def evaluation(self, dataset: Dataset, split: str) -> tuple[Evaluation, dict[str, Any]]:
        result, samples = json.loads((self.folder / RESULT).read_bytes()), dataset.split(split)
        found = read_results(self.predictions(dataset, split), dataset, samples)
        return Evaluation(self.folder.name, dataset, split, samples, found, result["threshold"]), result


def ablate(
    study: str | Study,
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    steps: int = DEFAULT_STEPS,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    split: str = "test",
    transfer: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    device: str = "auto",
    progress: Progress = silent,
) -> Path:
    """Run what is not yet done of a study in `out`, and return its Markdown table. A CSV and JSON lie beside it.

    Thresholds come from each run's validation list. `transfer` is another data set, whose lists the same weights are
    scored on unchanged. `jobs` runs go on at once, which suits small networks on a GPU.
    """
    study = find_study(study) if isinstance(study, str) else study
    study = replace(
        study, seeds=study.seeds if seeds is None else seeds, settings={**study.settings, **(settings or {})}
    )
    if min(steps, study.seeds, jobs) < 1:
        raise SarshipError("--steps, --seeds and --jobs must be 1 or more.")
    dataset = open_dataset(data)
    scored = [(dataset, split), *([(open_dataset(transfer), "all")] if transfer else [])]
    planned = {
        label: [_job(study, label, seed, steps, dataset, Path(out)) for seed in range(study.seeds)]
        for label in study.variants
    }
    every = {job.folder: job for row in planned.values() for job in row}.values()
    left = [job for job in every if not all(job.predictions(*each).exists() for each in scored)]
    logger.info("%s: %d runs, %d of them done.", study.name, len(every), len(every) - len(left))

    arguments = dataset, scored, device, max(usable_cores() // jobs, 1)
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        started = [pool.submit(job.finish, *arguments) for job in left] if jobs > 1 else []
        try:
            for done, job in enumerate(left):
                started[done].result() if started else job.finish(*arguments)
                progress((done + 1) / len(left))
        finally:
            pool.shutdown(cancel_futures=True)

    tables = [
        [Row.of(label, [job.evaluation(*each) for job in row]) for label, row in planned.items()] for each in scored
    ]
    return write_tables(Path(out) / study.name, study, steps, *tables)


def _job(study: Study, label: str, seed: int, steps: int, dataset: Dataset, out: Path) -> Job:
    settings = {"int8": False, "validations": 1, **study.settings, **study.variants[label], "seed": seed}
    plan = Plan.fresh(study.model).changed(settings)
    data = fingerprint(dataset, dataset.samples)
    key = json.dumps([plan.network_settings, flatten(plan.recipe), steps, data], sort_keys=True)
    return Job(study.model, settings, steps, out / "runs" / hashlib.sha256(key.encode()).hexdigest()[:12])
