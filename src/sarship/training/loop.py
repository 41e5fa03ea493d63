"""The training loop: the budget, the rate, logging, validation and checkpoints.

The rate holds steady and then cools down to nothing. The state at the start of the cooldown is kept apart, since up
to there a run does not depend on its budget: given a larger one, it goes on from there, and ends with exactly the
weights of a run that had that budget from the start.
"""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sarship.errors import SarshipError
from sarship.files import passing_folder
from sarship.networks.network import Network
from sarship.progress import Progress
from sarship.training.batches import Batches, Targets
from sarship.training.log import Log
from sarship.training.recipe import Recipe
from sarship.training.trainer import Trainer

LAST, STEADY = "checkpoint.safetensors", "checkpoint-steady.safetensors"
LOG_SECONDS = 10.0
CHECK_STEPS = 25  # the loss is looked at this often, since looking makes a GPU wait

logger = logging.getLogger("sarship")


@dataclass(frozen=True)
class Budget:
    steps: int | None = None
    seconds: float | None = None

    def spent(self, step: int, seconds: float) -> float:
        return step / self.steps if self.steps else seconds / (self.seconds or math.inf)


@dataclass
class Loop:
    trainer: Trainer
    batches: Batches
    recipe: Recipe
    budget: Budget
    folder: Path
    identity: dict[str, Any]  # what a checkpoint says of its run, to be held against a resumed one
    validate: Callable[[Network], dict[str, float]]
    step: int = 0
    seconds: float = 0.0

    def run(self, progress: Progress, *, resume: bool) -> None:
        rows = self._resume() if resume else []
        self.trainer.team.agreed(0)  # all have read the folder before the leader writes in it
        log = Log(self.folder if self.trainer.team.leads else passing_folder(), rows)
        if not resume:
            self._save(LAST, log)
        if self._spent < 1:
            self._train(log, progress)
        log.draw()

    @property
    def _spent(self) -> float:
        return self.budget.spent(self.step, self.seconds)

    @property
    def _cooling(self) -> bool:
        return self._spent > 1 - self.recipe.cooldown

    def _resume(self) -> list[dict[str, float]]:
        header = self.trainer.load(self.folder / LAST)
        before = Budget(**header["budget"])
        if before != self.budget and self.budget.spent(header["step"], header["seconds"]) >= 1:
            raise SarshipError(
                f"The run in {self.folder} has had {header['step']} steps in {header['seconds'] / 60:.1f} minutes. "
                "A budget is for the whole run, so give a larger one."
            )
        cooled = before.spent(header["step"], header["seconds"]) > 1 - self.recipe.cooldown
        if before != self.budget and cooled and (self.folder / STEADY).exists():
            header = self.trainer.load(self.folder / STEADY)
        self.step, self.seconds = header["step"], header["seconds"]
        logger.info("Going on from step %d.", self.step)
        return header["log"]

    def _train(self, log: Log, progress: Progress) -> None:
        recent: list[dict[str, Tensor]] = []
        logged = saved = self.seconds
        team = self.trainer.team
        started, pixels = time.perf_counter() - self.seconds, 0
        for codes, targets, recipe in self._stream():
            before, was_cooling = self._spent, self._cooling
            rate = self.recipe.rate_at(self.step, before)
            recent.append(self.trainer.step(self.step, codes, targets, recipe, rate))
            self.step, self.seconds, pixels = (
                self.step + 1,
                team.agreed(time.perf_counter() - started),
                pixels + codes.numel() * team.size,
            )
            progress(min(self._spent, 1))

            done = self._spent >= 1
            validating = done or int(self._spent * self.recipe.validations) > int(before * self.recipe.validations)
            turning = self._cooling and not was_cooling
            saving = done or turning or self.seconds - saved > 60 * self.recipe.checkpoint_minutes
            if saving or validating or self.step % CHECK_STEPS == 0:
                losses = self._checked(recent)
            if saving or validating or (self.step % CHECK_STEPS == 0 and self.seconds - logged > LOG_SECONDS):
                row = {"step": self.step, "minutes": self.seconds / 60, "rate": rate, **losses}
                row["megapixels_a_second"] = pixels / 1e6 / (self.seconds - logged)
                row |= self.validate(self.trainer.average.network) if validating and team.leads else {}
                log.add(row)
                logger.info("  ".join(f"{name.removeprefix('loss/')} {value:.5g}" for name, value in row.items()))
                recent, logged, pixels = [], self.seconds, 0
            if turning and self.recipe.cooldown < 1:
                self._save(STEADY, log)
            if saving:
                self._save(LAST, log)
                saved = self.seconds
                log.draw()
            if done:
                return

    def _stream(self) -> Iterator[tuple[Tensor, Targets, Recipe]]:
        """Batches by the recipe in force. When that changes, those made ahead are dropped."""
        while True:
            recipe = self.recipe.at(self._spent)
            for codes, targets in self.batches.by(recipe).stream(self.step, self.trainer.device):
                yield codes, targets, recipe
                if self.recipe.at(self._spent) != recipe:
                    break

    def _checked(self, recent: list[dict[str, Tensor]]) -> dict[str, float]:
        """The mean of each part of the loss, if all is finite."""
        losses = {f"loss/{name}": torch.stack([each[name] for each in recent]).mean().item() for name in recent[-1]}
        if broken := [name.removeprefix("loss/") for name, value in losses.items() if not math.isfinite(value)]:
            self._stop(f"the {' and '.join(broken)} loss is not finite")
        return losses

    def _stop(self, cause: str) -> None:
        raise SarshipError(
            f"Training stopped at step {self.step}: {cause}. The last good checkpoint is {self.folder / LAST}. "
            f"Go on from it with --resume --set rate={self.recipe.rate / 3:.2g}, or with --set mixed_precision=false."
        )

    def _save(self, name: str, log: Log) -> None:
        if weight := self.trainer.first_broken_weight():
            self._stop(f"the weight {weight} is not finite")
        if not self.trainer.team.leads:
            return
        position = {"step": self.step, "seconds": self.seconds, "budget": dataclasses.asdict(self.budget)}
        self.trainer.save(self.folder / name, {**self.identity, **position, "log": log.rows})
