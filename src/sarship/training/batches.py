"""The batch of each step. It depends on the seed and the step alone, so a resumed run sees what it would have seen."""

import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from sarship.hardware import usable_cores
from sarship.scaling import Scaling
from sarship.training.library import Library
from sarship.training.pane import Pane
from sarship.training.port_windows import port_window
from sarship.training.real_windows import real_window
from sarship.training.recipe import REFERENCE_SIDE_PX, Recipe, Windows
from sarship.training.simulated_windows import simulated_window
from sarship.training.team import ALONE, Team

MAX_WORKERS = 16
BATCHES_BETWEEN_REPEATS = 23


@dataclass(frozen=True)
class Targets:
    """The objects of a batch, in one list."""

    image: Tensor  # (objects,) which window each is in
    class_id: Tensor
    xyxy: Tensor

    @classmethod
    def of(cls, table: Tensor) -> "Targets":
        return cls(table[:, 0].long(), table[:, 1].long(), table[:, 2:])


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Codes (B, 1, side, side), and a table of window, class, xmin, ymin, xmax, ymax."""

    def __init__(
        self, library: Library, recipe: Recipe, scaling: Scaling, team: Team = ALONE, mined: Sequence[int] = ()
    ) -> None:
        self.team = team
        self._library, self._recipe, self._scaling, self._mined = library, recipe, scaling, mined
        self._mined_by_side: dict[int, list[int]] = {}
        for number in mined:
            self._mined_by_side.setdefault(self._side(number), []).append(number)

    def by(self, recipe: Recipe) -> "Batches":
        return Batches(self._library, recipe, self._scaling, self.team, self._mined)

    def with_mined(self, numbers: Sequence[int]) -> "Batches":
        return Batches(self._library, self._recipe, self._scaling, self.team, numbers)

    def count(self, side: int) -> int:
        """Windows in a batch; two at least, for batch norm, and one for each process."""
        return max(self._recipe.batch * REFERENCE_SIDE_PX**2 // side**2, 2, self.team.size)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        """This process's share. The table numbers its windows as in the whole batch."""
        how = self._recipe.windows.after(step * self._recipe.batch)
        side = how.sides[step % len(how.sides)]
        own = self.team.share(self.count(side))
        panes = [self._drawn(step, nth, side, how) for nth in own]
        rows = [
            np.column_stack([np.full(len(p.xyxy), nth), p.class_id, p.xyxy]) for nth, p in zip(own, panes, strict=True)
        ]
        codes = np.stack([pane.pixels for pane in panes])[:, None]
        return torch.from_numpy(codes), torch.from_numpy(np.concatenate(rows).astype(np.float32))

    def _drawn(self, step: int, nth: int, side: int, how: Windows) -> Pane:
        rng = np.random.Generator(np.random.SFC64([self._recipe.seed, step, nth, 2]))
        mined = self._mined_by_side.get(side)
        if mined and rng.random() < self._recipe.windows.mined:
            return self.numbered(mined[rng.integers(len(mined))]).turned(rng)
        return self.window(rng, side, how)

    def numbered(self, number: int) -> Pane:
        """One of an endless list of windows, apart from those of the steps."""
        return self.window(np.random.Generator(np.random.SFC64([self._recipe.seed, number, 1])), self._side(number))

    def _side(self, turn: int) -> int:
        return self._recipe.windows.sides[turn % len(self._recipe.windows.sides)]

    def window(self, rng: Generator, side: int, how: Windows | None = None) -> Pane:
        how, library = how or self._recipe.windows, self._library

        chance = rng.random()
        if chance < how.simulated:
            simulate = port_window if chance < how.simulated * how.ports else simulated_window
            return simulate(rng, side, library, self._scaling).turned(rng)
        plain = bool(library.backgrounds) and chance < how.simulated + how.background_share
        pane = real_window(rng, side, library, how, self._scaling, background=plain).turned(rng)
        if rng.random() < how.mixup:
            other = real_window(rng, side, library, how, self._scaling).turned(rng)
            mean = cv2.addWeighted(pane.pixels, 0.5, other.pixels, 0.5, 0)
            return Pane(mean, np.concatenate([pane.xyxy, other.xyxy]), np.concatenate([pane.class_id, other.class_id]))
        return pane

    def stream(self, first_step: int, device: torch.device) -> Iterator[tuple[Tensor, Targets]]:
        """The batches of the steps from `first_step` on, without end."""
        repeats = self._recipe.repeats
        made = self._made(first_step // repeats, device)
        span = (repeats - 1) * BATCHES_BETWEEN_REPEATS
        recent = deque(itertools.islice(made, span), span + 1)
        for number, newest in enumerate(made, first_step // repeats):
            recent.append(newest)
            for turn in range(max(first_step - number * repeats, 0), repeats):
                yield _turned(*recent[span - turn * BATCHES_BETWEEN_REPEATS], turn)

    def _made(self, first: int, device: torch.device) -> Iterator[tuple[Tensor, Targets]]:
        """For a GPU, all cores but one make them ahead."""
        cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = self._recipe.workers or (min(max(cores - 1, 1), MAX_WORKERS) if device.type == "cuda" else 0)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(first),
            num_workers=workers,
            pin_memory=device.type == "cuda",
            worker_init_fn=_keep_to_one_thread,
        )
        for codes, table in loader:
            yield (
                codes.to(device, non_blocking=True),
                Targets.of(self.team.rows_of_all(table).to(device, non_blocking=True)),
            )


def _turned(codes: Tensor, targets: Targets, turn: int) -> tuple[Tensor, Targets]:
    """One of the eight ways that a square can lie: transposed, and flipped, by turns."""
    left, top, right, bottom = targets.xyxy.unbind(1)
    for nth in range(turn):
        if nth % 2:
            codes, left, right = codes.flip(3), codes.shape[3] - right, codes.shape[3] - left
        else:
            codes, left, top, right, bottom = codes.mT, top, left, bottom, right
    return codes.contiguous(), replace(targets, xyxy=torch.stack([left, top, right, bottom], 1))


def _keep_to_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
