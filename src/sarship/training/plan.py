"""Settling all the settings of a run: from defaults, a preset, an earlier run or model, the user, and the labels."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from sarship.datasets.anchors import fit_anchors
from sarship.datasets.dataset import Dataset, Sample
from sarship.errors import SarshipError
from sarship.model_file import ModelFile
from sarship.networks.building import default_settings
from sarship.registry import entry
from sarship.settings import flatten, override
from sarship.training.recipe import CPU_BATCH, GPU_BATCH, PAPER_RECIPES, Recipe

FINE_TUNING_SHARE = 1 / 6  # of the rate
SHIPS_FOR_A_THRESHOLD = 50
NETWORK_KEY = "network."


@dataclass(frozen=True)
class Plan:
    network: str
    network_settings: dict[str, Any]
    recipe: Recipe
    epochs: int | None = None  # the preset's own budget

    @classmethod
    def fresh(cls, network: str, preset: str = "fast", start: ModelFile | None = None) -> "Plan":
        listed = entry(network)
        plan = cls(network, flatten(default_settings(network)), override(Recipe(), listed.recipe))
        if preset == "paper" and listed.paper:
            epochs, settings = PAPER_RECIPES[listed.paper]
            plan = replace(plan.changed(settings), epochs=epochs)
        elif preset != "fast":
            raise SarshipError(f"{network} has no recipe {preset!r}. It has: fast{', paper' * bool(listed.paper)}.")
        if start is None:
            return plan
        if entry(start.card.network).network != listed.network:
            raise SarshipError(f"{start.path} is a {start.card.network} network, not {network}. Pass the same --model.")
        plan = plan.changed({"rate": plan.recipe.rate * FINE_TUNING_SHARE, "windows.easing": 0})
        return replace(plan, network_settings=start.card.network_settings) if start.card.network == network else plan

    @classmethod
    def of_checkpoint(cls, header: Mapping[str, Any]) -> "Plan":
        return cls(header["network"], header["network_settings"], override(Recipe(), header["recipe"]))

    def changed(self, changes: Mapping[str, Any]) -> "Plan":
        """With `changes` to the recipe, and under `network.` to the network."""
        network = override(default_settings(self.network), self.network_settings)
        own = {key.removeprefix(NETWORK_KEY): value for key, value in changes.items() if key.startswith(NETWORK_KEY)}
        recipe = override(
            self.recipe, {key: value for key, value in changes.items() if not key.startswith(NETWORK_KEY)}
        )
        return replace(self, network_settings=flatten(override(network, own)), recipe=recipe)

    def fitted(self, dataset: Dataset, samples: Sequence[Sample], device: torch.device) -> "Plan":
        """With what was left to the labels and the hardware filled in."""
        sizes = dataset.box_sizes(samples)
        changes: dict[str, Any] = {
            "batch": self.recipe.batch or (GPU_BATCH if device.type == "cuda" else CPU_BATCH),
            "nwd_px": self.recipe.nwd_px or round(float(np.sqrt(sizes.prod(1)).mean()), 1),
        }
        if len(dataset.class_names) > 1:  # nobody can say which class a simulated ship is
            changes["windows.simulated"] = 0
        if self.network_settings.get("head") == "anchors" and not self.network_settings["anchors"]:
            changes["network.anchors"] = fit_anchors(sizes).ravel().tolist()
        return self.changed(changes)

    def keeping_threshold(self, start: ModelFile, validation: Sequence[Sample]) -> "Plan":
        """With the threshold of `start`, where too few ships are held out to choose a better."""
        enough = sum(len(sample.xyxy) for sample in validation) >= SHIPS_FOR_A_THRESHOLD
        return self if enough or self.recipe.threshold else self.changed({"threshold": start.card.threshold})


def fingerprint(dataset: Dataset, samples: Sequence[Sample]) -> str:
    digest = hashlib.sha256(repr(dataset.class_names).encode())
    for sample in samples:
        digest.update(os.fsencode(sample.path.name) + sample.xyxy.tobytes() + sample.class_id.tobytes())
    return digest.hexdigest()[:16]
