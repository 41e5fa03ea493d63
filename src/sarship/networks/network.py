"""What every network is to the trainer, the exporter and the engines."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

SEA_CODE = 83.0  # the input code of the sea's own level
CODE_SPREAD = 40.0  # 10 dB
PRIOR_LOGIT = -6.2  # a score of 0.002: nearly every cell is empty, and training starts from knowing it


class Prediction(NamedTuple):
    """One column for each cell: the grids of `Network.strides` one after another, each row by row."""

    logits: Tensor  # (B, classes, cells)
    distances: Tensor  # (B, 4, cells), pixels from the cell's centre to the box's left, top, right and bottom
    objectness: Tensor | None = None  # (B, 1, cells) logits, where a head asks "is anything here" apart

    @classmethod
    def join(cls, grids: Sequence["Prediction"]) -> "Prediction":
        return cls(*(torch.cat(parts, 2) for parts in zip(*grids, strict=True) if parts[0] is not None))

    def scores(self) -> Tensor:
        return self.logits.sigmoid() if self.objectness is None else self.logits.sigmoid() * self.objectness.sigmoid()


class Network(nn.Module):
    """Takes (B, 1, H, W) uint8 codes, with H and W multiples of 32, and gives a `Prediction`."""

    Settings: ClassVar[type]  # a frozen dataclass; a network is made from the number of classes and one of these
    strides: tuple[int, ...]
    heads: nn.ModuleList  # each takes one grid of features
    head_kind: str  # which loss it learns by
    pools_globally = False  # then it must be run on windows no larger than those it learned from

    def forward(self, codes: Tensor) -> Prediction:
        # The sea becomes 0, so the zeros that convolutions pad with look like more sea.
        return self.predict((codes.float() - SEA_CODE) / CODE_SPREAD)

    def predict(self, image: Tensor) -> Prediction:
        raise NotImplementedError

    def load_pretrained(self) -> None:
        """Before a new run: take up whatever was learned elsewhere."""

    def pretrained_weights(self) -> list[nn.Parameter]:
        """Those that `load_pretrained` fills, which learn more slowly."""
        return []


def cell_centres(height: int, width: int, strides: Sequence[int], device: torch.device) -> Tensor:
    """The (2, cells) x and y of a `Prediction`'s columns."""
    grids = []
    for step in strides:
        rows, cols = torch.arange(height // step, device=device), torch.arange(width // step, device=device)
        grids.append((torch.stack(torch.meshgrid(rows, cols, indexing="ij")[::-1]).flatten(1) + 0.5) * step)
    return torch.cat(grids, 1)


def to_corners(centres: Tensor, distances: Tensor, dim: int) -> Tensor:
    """xmin, ymin, xmax, ymax along `dim`."""
    before, after = distances.chunk(2, dim)
    return torch.cat([centres - before, centres + after], dim)
