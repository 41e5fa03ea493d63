"""The settings of a training run."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sarship.model_file import SIDE_MULTIPLE_PX
from sarship.settings import require

REFERENCE_SIDE_PX = 256  # a batch is counted in windows of this side
CPU_BATCH, GPU_BATCH = 6, 64
PATHS = ("windows.backgrounds", "windows.rotated_boxes")  # a model file keeps only their last parts


@dataclass(frozen=True)
class Windows:
    """What the network is shown."""

    sides: tuple[int, ...] = (128, 256, 256, 256, 512)  # steps take these in turn, at equal pixels a step
    whole: bool = False  # whole images, fitted to the window and then zoomed, in place of cuts around ships
    mosaic: float = 0.0  # the share of windows that four images meet in
    mixup: float = 0.0  # the share that are the mean of two
    on_ships: float = 0.7  # the share of cuts that hold a chosen ship
    zoom: tuple[float, float] = (0.3, 2.0)  # the widest range; most cuts stay near their own scale
    tones: float = 0.55  # the share with another tone curve, added speckle or added clutter
    simulated: float = 0.25  # the share of windows that are simulated; none if the set has several classes
    ports: float = 0.0  # the share of those that are ports, with ships at their quays
    rotated_boxes: str = ""  # a folder of VOC files with rotated boxes, as SSDD has; with it, cuts lie at any angle
    easing: int = 0  # windows, counted as `batch` is, over which tones, simulation and the largest sides come in
    backgrounds: str = ""  # a folder of images of land and sea without ships,
    background_share: float = 0.08  # and the share of windows cut from them
    mined: float = 0.0  # the share of windows drawn from those in which the --init model saw false ships,
    mined_from: int = 30_000  # of this many

    def __post_init__(self) -> None:
        whole_sides = bool(self.sides) and all(side > 0 and side % SIDE_MULTIPLE_PX == 0 for side in self.sides)
        require(whole_sides and min(self.sides) >= 64, "windows.sides must be multiples of 32, from 64 up")
        require(0 < self.zoom[0] <= 1 <= self.zoom[1], "windows.zoom must be a range that holds 1")
        shares = [self.on_ships, self.mosaic, self.mixup, self.tones]
        shares += [self.simulated, self.ports, self.background_share, self.mined]
        require(all(0 <= share <= 1 for share in shares), "the shares in windows must lie from 0 to 1")
        require(self.mined_from > 0, "windows.mined_from must be over 0")
        require(self.easing >= 0, "windows.easing cannot be negative")

    def after(self, windows: int) -> "Windows":
        """What is shown once so many have been. A new network learns fastest from many plain ships."""
        if windows >= self.easing:
            return self
        share, sides = windows / self.easing, [s if s <= REFERENCE_SIDE_PX else min(self.sides) for s in self.sides]
        return replace(self, sides=tuple(sides), tones=share * self.tones, simulated=share * self.simulated)


@dataclass(frozen=True)
class Recipe:
    windows: Windows = field(default_factory=Windows)
    batch: int = 0  # pixels a step, in windows of 256 x 256; 0 is 6 on a CPU and 64 on a GPU
    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    rate: float = 0.003
    momentum: float = 0.95  # of Muon and SGD
    weight_decay: float = 0.05
    warmup_steps: int = 60
    cooldown: float = 0.6  # the last share of the budget, over which the rate falls
    cosine: bool = False  # it falls along a cosine, not a line,
    final_rate: float = 0.0  # to this share of itself
    pretrained_rate: float = 0.1  # the share of the rate that pretrained weights learn at
    closing: float = 0.0  # the last share of the budget, without mosaic and mixup, and with `smooth_l1`
    smooth_l1: bool = False  # add SmoothL1 on a decoupled head's undecoded boxes
    averaging: float = 0.998  # the weights that are kept are a moving average with this memory
    blend: float = 0.0  # the share of the --init model in the final weights, which keeps what it knew
    box_loss: Literal["ciou", "iou", "r-tradeoff"] = "ciou"
    tradeoff: float = 0.5  # R of the R-tradeoff loss: 1 is CIoU alone, 0 is NWD alone
    nwd_px: float = 0.0  # its constant c; 0 takes the mean size of the labelled objects
    box_weight: float = 1.0  # of the box loss, relative to what is usual for the head
    validation_share: float = 0.06  # of train, where the set has no validation list
    validations: int = 6  # how many times in a run
    checkpoint_minutes: float = 2.0
    threshold: float = 0.0  # the model's default; 0 takes the best on the validation list
    int8: bool = True  # add an 8-bit graph, if it keeps the validation score
    mixed_precision: bool = True  # where the hardware has 16-bit arithmetic
    cuda_graphs: bool = True  # faster on a GPU, for more of its memory
    workers: int = 0  # processes that make windows for a GPU; 0 is all cores but one
    repeats: int = 1  # times that each batch is shown, turned another way, where a GPU is faster than those processes
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.rate > 0 and self.weight_decay >= 0, "rate must be over 0, and weight_decay not negative")
        require(
            min(self.batch, self.warmup_steps, self.validations, self.workers, self.seed) >= 0,
            "counts cannot be negative",
        )
        require(1 <= self.repeats <= 8, "repeats lies from 1 to 8, since a square can lie in eight ways")
        require(0 < self.cooldown <= 1, "cooldown must be over 0 and at most 1")
        require(0 <= self.tradeoff <= 1 and self.nwd_px >= 0, "tradeoff lies from 0 to 1, and nwd_px is not negative")
        require(0 <= self.momentum < 1 and 0 <= self.final_rate <= 1, "momentum and final_rate lie from 0 to 1")
        require(0 <= self.closing <= self.cooldown, "closing must lie within the cooldown")
        shares = (self.averaging, self.blend, self.validation_share, self.threshold)
        require(
            all(0 <= share < 1 for share in shares), "averaging, blend, validation_share and threshold lie from 0 to 1"
        )

    def at(self, spent: float) -> "Recipe":
        """The recipe in force with the share `spent` of the budget gone."""
        if spent < 1 - self.closing:
            return self
        return replace(self, windows=replace(self.windows, mosaic=0, mixup=0), smooth_l1=True)

    def rate_at(self, step: int, spent: float) -> float:
        """The learning rate at `step`, with the share `spent` of the budget gone."""
        left = min((1 - spent) / self.cooldown, 1)
        left = (1 - math.cos(math.pi * left)) / 2 if self.cosine else left
        return (
            self.rate * min((step + 1) / (self.warmup_steps + 1), 1) * (self.final_rate + (1 - self.final_rate) * left)
        )


_AS_PUBLISHED = {"windows.whole": True, "windows.tones": 0, "windows.simulated": 0, "cooldown": 1, "cosine": True}

# Each paper's epochs and settings.
PAPER_RECIPES: dict[str, tuple[int, dict[str, Any]]] = {
    "dsf-net": (
        200,
        {
            **_AS_PUBLISHED,
            "windows.sides": (640,),
            "windows.zoom": (0.5, 1.5),
            "windows.mosaic": 1,
            "batch": 100,  # 16 windows of 640 x 640
            "optimiser": "sgd",
            "rate": 0.01,
            "final_rate": 0.01,
            "momentum": 0.937,
            "weight_decay": 5e-4,
            "warmup_steps": 1000,
            "averaging": 0.9999,
        },
    ),
    "swin-paff": (
        100,
        {
            **_AS_PUBLISHED,
            "windows.sides": (640,),
            "windows.zoom": (0.5, 1.5),
            "windows.mosaic": 1,
            "windows.mixup": 1,
            "closing": 0.15,
            "batch": 50,  # 8 windows of 640 x 640
            "optimiser": "adamw",
            "rate": 2e-4,  # the paper gives none; this is usual for Swin
            "pretrained_rate": 1,
            "final_rate": 0.05,
            "warmup_steps": 1000,
            "averaging": 0.9998,
        },
    ),
}
