"""`train`: from a labelled folder to a model file."""

import logging
import math
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import sarship
from sarship.datasets.dataset import Dataset, Sample
from sarship.datasets.loading import open_dataset
from sarship.detection.detector import Detector
from sarship.detection.finders import NetworkFinder
from sarship.detection.tiles import TILE_PX
from sarship.errors import SarshipError
from sarship.files import LOCK, exclusive, remove_drafts
from sarship.hardware import wants_cuda
from sarship.model_file import ModelCard, ModelFile
from sarship.networks.building import build_network
from sarship.networks.network import Network
from sarship.progress import Progress, silent
from sarship.scenes.inputs import find_inputs
from sarship.settings import flatten
from sarship.training.batches import Batches
from sarship.training.finishing import Validation, write_model
from sarship.training.library import Library
from sarship.training.loop import LAST, Budget, Loop
from sarship.training.mining import mine
from sarship.training.plan import Plan, fingerprint
from sarship.training.recipe import PATHS
from sarship.training.team import Team
from sarship.training.trainer import Trainer, read_checkpoint_header

MODEL = "model.safetensors"
DEFAULT_MINUTES = 20.0
MARGIN_PX = 32
FALLBACK_THRESHOLD = 0.4  # where there is no validation list to choose one on

logger = logging.getLogger("sarship")


def train(
    model: str | None = None,
    data: str | os.PathLike[str] | Dataset = ".",
    out: str | os.PathLike[str] = "runs/train",
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    steps: int | None = None,
    init: str | os.PathLike[str] | None = None,
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Path:
    """Train the network `model` on `data`, and return the model file written in the folder `out`.

    `recipe` is `fast` or `paper`; `settings` changes it, and under `network.` the network. `init` is a model to start
    from. With `resume`, the run in `out` goes on with its own settings and budget, unless new ones are given.
    """
    run = Run(model, data, Path(out), init=init, recipe=recipe, settings=settings, resume=resume, device=device)
    network = run.learn(minutes=minutes, epochs=epochs, steps=steps, progress=progress)
    if run.team.leads:
        write_model(run.folder / MODEL, network, run.validation, run.batches, run.plan.recipe)
    return run.folder / MODEL


class Run:
    """One run of training: its plan and data, then `learn`. The arguments are `train`'s."""

    def __init__(
        self,
        model: str | None,
        data: str | os.PathLike[str] | Dataset,
        folder: Path,
        *,
        init: str | os.PathLike[str] | None = None,
        recipe: str = "fast",
        settings: Mapping[str, Any] | None = None,
        resume: bool = False,
        device: str = "auto",
    ) -> None:
        self.folder, self.device = folder, torch.device("cuda" if wants_cuda(device) else "cpu")
        self.team = Team.join(self.device)
        if not self.team.leads:
            logger.setLevel(logging.ERROR)
        self._earlier = earlier = _earlier_run(folder, resume=resume)
        self._init = ModelFile.open(os.fspath(init)) if init else None
        self._start = start = None if earlier else self._init
        fresh = model or (start.card.network if start else "default")
        plan = (Plan.of_checkpoint(earlier) if earlier else Plan.fresh(fresh, recipe, start)).changed(settings or {})
        self.dataset = data if isinstance(data, Dataset) else open_dataset(data)
        self._samples, self._held_out = self.dataset.for_training(plan.recipe.validation_share)
        self.plan = plan.fitted(self.dataset, self._samples, self.device)
        if start and len(start.card.class_names) == len(self.dataset.class_names):
            self.plan = self.plan.keeping_threshold(start, self._held_out)
        if self.plan.recipe.blend and not self._init:
            raise SarshipError("blend needs the model to blend with. Give it with --init, also when you resume.")
        self._identity: dict[str, Any] = {
            "network": model or plan.network,
            "network_settings": self.plan.network_settings,
            "data": fingerprint(self.dataset, self._samples),
            "recipe": flatten(self.plan.recipe),
            "init": earlier["init"] if earlier else start and {"model": start.path.name, **start.card.trained},
        }
        for key, words in (("network", "--model"), ("network_settings", "network settings"), ("data", "data")):
            if earlier and earlier[key] != self._identity[key]:
                raise SarshipError(f"The run in {folder} differs in its {words}. Choose another --out.")

    def learn(
        self,
        *,
        minutes: float | None = None,
        epochs: float | None = None,
        steps: int | None = None,
        progress: Progress = silent,
    ) -> Network:
        """Train to the end of the budget. Returns the averaged network, and leaves `batches` and `validation` set."""
        given = [amount for amount in (minutes, epochs, steps) if amount is not None]
        if len(given) > 1 or not all(0 < amount < math.inf for amount in given):
            raise SarshipError("Give one of --minutes, --epochs and --steps, with a number over 0.")
        plan, recipe, dataset = self.plan, self.plan.recipe, self.dataset
        found = find_inputs([Path(recipe.windows.backgrounds)] if recipe.windows.backgrounds else [])
        backgrounds = [path for path in found.values() if isinstance(path, Path)]
        counts = {"images": len(self._samples), "validation_images": len(self._held_out)}
        logger.info(
            "Training %s on %d images, with %d for validation (%s).", plan.network, *counts.values(), self.device
        )

        torch.manual_seed(recipe.seed)
        torch.backends.cudnn.benchmark = True
        network = build_network(plan.network, len(dataset.class_names), plan.network_settings)
        if self._start:
            _start_from(network, self._start)
        elif not self._earlier:
            network.load_pretrained()
        window_px = min(max(*recipe.windows.sides, 4 * MARGIN_PX), TILE_PX) if network.pools_globally else TILE_PX
        card = ModelCard(
            plan.network,
            plan.network_settings,
            dataset.class_names,
            list(network.strides),
            window_px,
            MARGIN_PX,
            FALLBACK_THRESHOLD,
            mirrored=network.head_kind == "aligned",  # the other heads do not answer alike at mirrored cells
        )
        library = Library(self._samples, dataset.offset_px, backgrounds, recipe.windows.rotated_boxes)
        self.batches = Batches(library, recipe, card.scaling, self.team)
        self._identity["mined"] = self._earlier.get("mined", []) if self._earlier else self._mine(progress)
        self.batches = self.batches.with_mined(self._identity["mined"])
        validation = Validation(dataset, self._held_out, card)
        trainer = Trainer(network, recipe, self.device, self.team)
        budget = Budget(steps) if steps else self._budget(minutes, epochs)
        loop = Loop(trainer, self.batches, recipe, budget, self.folder, self._identity, validation.log_row)
        with exclusive(self.folder / LOCK, wait_s=0) if self.team.leads else nullcontext():
            if self.team.leads:
                remove_drafts(self.folder)
            loop.run(progress if self.team.leads else silent, resume=self._earlier is not None)

        if recipe.blend and self._init:
            own = trainer.average.network.state_dict()
            for name, weight in _fitting(trainer.average.network, self._init).items():
                if own[name].is_floating_point():
                    own[name].lerp_(weight.to(own[name]), recipe.blend)

        trained = {
            "sarship": sarship.__version__,
            "data": dataset.name,
            **counts,
            "background_images": len(backgrounds),
            "init": self._identity["init"],
            "recipe": {key: Path(value).name if key in PATHS else value for key, value in flatten(recipe).items()},
            "steps": loop.step,
            "minutes": round(loop.seconds / 60, 1),
        }
        self.validation = replace(validation, card=replace(card, trained=trained))
        return trainer.average.network

    def _mine(self, progress: Progress) -> list[int]:
        how = self.plan.recipe.windows
        if not how.mined:
            return []
        if not self._start:
            raise SarshipError("windows.mined needs a model whose mistakes to learn from. Give one with --init.")
        finder = Detector(self._start.path, device=self.device.type).finder
        assert isinstance(finder, NetworkFinder)
        mined = mine(finder, self.batches, how.mined_from, progress)
        logger.info("%s sees false ships in %d of %d windows.", self._start.path, len(mined), how.mined_from)
        return mined

    def _budget(self, minutes: float | None, epochs: float | None) -> Budget:
        if self._earlier and not minutes and not epochs:
            return Budget(**self._earlier["budget"])
        if epochs := epochs or (None if minutes else self.plan.epochs):
            return Budget(steps=math.ceil(epochs * _steps_an_epoch(self._samples, self.batches, self.plan)))
        return Budget(seconds=60 * (minutes or DEFAULT_MINUTES))


def _earlier_run(folder: Path, *, resume: bool) -> dict[str, Any] | None:
    """The header of the checkpoint to go on from, if there is one."""
    if folder.exists() and not folder.is_dir():
        raise SarshipError(f"{folder} is a file. --out takes a folder.")
    if (folder / LAST).exists() and resume:
        return read_checkpoint_header(folder / LAST)
    if (folder / LAST).exists():
        raise SarshipError(f"{folder} holds a run already. Pass --resume to go on with it, or choose another --out.")
    if (folder / MODEL).exists():
        raise SarshipError(f"{folder} holds a model but no checkpoint. Choose another --out, with --init {folder}.")
    return None


def _fitting(network: Network, model: ModelFile) -> dict[str, torch.Tensor]:
    """The model's weights that fit. With another number of classes, the last layers do not."""
    own = network.state_dict()
    weights = {name: torch.from_numpy(weight) for name, weight in model.weights().items()}
    return {name: weight for name, weight in weights.items() if name in own and own[name].shape == weight.shape}


def _start_from(network: Network, start: ModelFile) -> None:
    fitting = _fitting(network, start)
    logger.info("%d of the network's %d weights start from %s.", len(fitting), len(network.state_dict()), start.path)
    network.load_state_dict(fitting, strict=False)


def _steps_an_epoch(samples: list[Sample], batches: Batches, plan: Plan) -> float:
    """An epoch shows as many pixels as the training images hold; with whole images, as many windows as there are."""
    sides = plan.recipe.windows.sides
    if plan.recipe.windows.whole:
        return len(samples) * len(sides) / sum(batches.count(side) for side in sides)
    pixels = sum(sample.width * sample.height for sample in samples)
    return pixels * len(sides) / sum(batches.count(side) * side**2 for side in sides)
