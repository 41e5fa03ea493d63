"""`train`: from a labelled folder to a model file."""

import hashlib
import logging
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import sarship
from sarship.datasets.dataset import Dataset, Sample
from sarship.datasets.loading import open_dataset
from sarship.detection.tiles import TILE_PX
from sarship.errors import SarshipError
from sarship.model_file import ModelCard, ModelFile
from sarship.networks.network import Network
from sarship.networks.registry import build_network, default_settings
from sarship.progress import Progress, silent
from sarship.scenes.inputs import find_inputs
from sarship.settings import flatten, override
from sarship.training.batches import Batches
from sarship.training.finishing import Validation, write_model
from sarship.training.library import Library
from sarship.training.loop import LAST, Budget, Loop
from sarship.training.recipe import CPU_BATCH, GPU_BATCH, Recipe
from sarship.training.trainer import Trainer, read_checkpoint_header

MODEL = "model.safetensors"
DEFAULT_MINUTES = 20.0
FINE_TUNING_RATE = 0.0005
MARGIN_PX = 32
NETWORK_KEY = "network."

logger = logging.getLogger("sarship")


def train(
    model: str = "default",
    data: str | os.PathLike[str] | Dataset = ".",
    out: str | os.PathLike[str] = "runs/train",
    *,
    minutes: float | None = None,
    epochs: float | None = None,
    init: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Path:
    """Train the network `model` on `data`, and return the model file written in the folder `out`.

    `settings` changes the `Recipe`, and under `network.` the network. `init` is a model to start from. With `resume`,
    the run in `out` goes on with its own settings and budget, unless new ones are given.
    """
    folder, chosen = Path(out), _device(device)
    if minutes is not None and epochs is not None:
        raise SarshipError("Give --minutes or --epochs, not both.")
    if any(amount is not None and not 0 < amount < math.inf for amount in (minutes, epochs)):
        raise SarshipError("--minutes and --epochs must be over 0.")
    if not resume and any((folder / name).exists() for name in (LAST, MODEL)):
        raise SarshipError(f"{folder} holds a run already. Pass --resume to go on with it, or choose another --out.")
    if resume and not (folder / LAST).exists() and (folder / MODEL).exists():
        raise SarshipError(f"{folder} has a model but no checkpoint. Start a new run from it with --init {folder}.")
    earlier = read_checkpoint_header(folder / LAST) if resume and (folder / LAST).exists() else None
    start = ModelFile.open(Path(init) if isinstance(init, os.PathLike) else init) if init and not earlier else None
    recipe, network_settings = _settings(model, settings or {}, earlier, start, chosen)

    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    if len(dataset.class_names) > 1:  # nobody can say which class a simulated ship is
        recipe = override(recipe, {"windows.simulated": 0})
    samples, held_out = dataset.for_training(recipe.validation_share)
    backgrounds = list(find_inputs([recipe.windows.backgrounds]).values()) if recipe.windows.backgrounds else []
    identity = {
        "network": model,
        "network_settings": network_settings,
        "recipe": flatten(recipe),
        "data": _fingerprint(dataset, samples),
        "init": earlier["init"] if earlier else start and {"model": start.path.name, **start.card.trained},
    }
    for key in ("network", "network_settings", "data") if earlier else ():
        if earlier and earlier[key] != identity[key]:
            raise SarshipError(f"The run in {folder} had other {key.replace('_', ' ')}. Choose another --out.")

    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    network = build_network(model, len(dataset.class_names), network_settings)
    if start:
        _start_from(network, start, dataset)
    card = ModelCard(model, network_settings, dataset.class_names, list(network.strides), TILE_PX, MARGIN_PX, 0.4)
    logger.info(
        "Training on %d images of %s, with %d for validation (%s).", len(samples), dataset.name, len(held_out), chosen
    )
    batches = Batches(Library(samples, dataset.offset_px, backgrounds), recipe, card.scaling)

    budget = Budget(seconds=60 * (minutes or DEFAULT_MINUTES))
    if epochs:
        budget = Budget(steps=math.ceil(epochs * _steps_an_epoch(samples, batches, recipe)))
    elif earlier and not minutes:
        budget = Budget(**earlier["budget"])
    validation = Validation(dataset, held_out, card)
    loop = Loop(Trainer(network, recipe, chosen), batches, recipe, budget, folder, identity, validation.log_row)
    loop.run(progress, resume=earlier is not None)

    trained = {
        "sarship": sarship.__version__,
        "data": dataset.name,
        "images": len(samples),
        "validation_images": len(held_out),
        "background_images": len(backgrounds),
        "init": identity["init"],
        "recipe": flatten(recipe) | {"windows.backgrounds": Path(recipe.windows.backgrounds).name},
        "steps": loop.step,
        "minutes": round(loop.seconds / 60, 1),
    }
    validation = replace(validation, card=replace(card, trained=trained))
    write_model(folder / MODEL, loop.trainer.average.network, validation, batches, recipe)
    return folder / MODEL


def _device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise SarshipError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise SarshipError("--device cuda needs an NVIDIA GPU and PyTorch built for it. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _settings(
    model: str,
    changes: Mapping[str, Any],
    earlier: dict[str, Any] | None,
    start: ModelFile | None,
    device: torch.device,
) -> tuple[Recipe, dict[str, Any]]:
    """The recipe and the network's settings: the defaults, then the earlier run's or model's, then `changes`."""
    recipe, network = Recipe(), default_settings(model)
    if earlier and earlier["network"] == model:
        recipe, network = override(recipe, earlier["recipe"]), override(network, earlier["network_settings"])
    elif start:
        if start.card.network != model:
            raise SarshipError(f"{start.path} is a {start.card.network} network, not {model}. Pass the same --model.")
        recipe, network = replace(recipe, rate=FINE_TUNING_RATE), override(network, start.card.network_settings)
    own = {key.removeprefix(NETWORK_KEY): value for key, value in changes.items() if key.startswith(NETWORK_KEY)}
    recipe = override(recipe, {key: value for key, value in changes.items() if not key.startswith(NETWORK_KEY)})
    batch = recipe.batch or (GPU_BATCH if device.type == "cuda" else CPU_BATCH)
    return replace(recipe, batch=batch), flatten(override(network, own))


def _start_from(network: Network, start: ModelFile, dataset: Dataset) -> None:
    """Take every weight that fits. With another number of classes, the last layers start anew."""
    own = network.state_dict()
    weights = {name: torch.from_numpy(weight) for name, weight in start.weights().items()}
    fitting = {name: weight for name, weight in weights.items() if name in own and own[name].shape == weight.shape}
    if len(fitting) < len(own) and len(dataset.class_names) == len(start.card.class_names):
        logger.warning("%d of the network's %d weights are not in %s.", len(own) - len(fitting), len(own), start.path)
    network.load_state_dict(fitting, strict=False)


def _steps_an_epoch(samples: list[Sample], batches: Batches, recipe: Recipe) -> float:
    """An epoch shows as many pixels as the training images hold; with whole images, as many images."""
    sides = recipe.windows.sides
    if recipe.windows.whole:
        return len(samples) * len(sides) / sum(batches.count(side) for side in sides)
    pixels = sum(sample.width * sample.height for sample in samples)
    return pixels * len(sides) / sum(batches.count(side) * side**2 for side in sides)


def _fingerprint(dataset: Dataset, samples: list[Sample]) -> str:
    digest = hashlib.sha256(repr(dataset.class_names).encode())
    for sample in samples:
        digest.update(os.fsencode(sample.path.name) + sample.xyxy.tobytes() + sample.class_id.tobytes())
    return digest.hexdigest()[:16]
