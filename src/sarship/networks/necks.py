"""Necks: from three grids of backbone features to three for the heads, with the same channels."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from sarship.networks.blocks import CrossStage, SiluConv


class PathAggregation(nn.Module):
    """PANet (Liu et al., 2018): a top-down path and then a bottom-up one, joined by cross-stage blocks."""

    def __init__(
        self, channels: Sequence[int], depth: int, before_resampling: Callable[[int], nn.Module] = nn.Identity
    ) -> None:
        super().__init__()
        fine, middle, coarse = channels
        self.reduce = nn.ModuleList([SiluConv(coarse, middle), SiluConv(middle, fine)])
        self.enlarge = nn.ModuleList(
            nn.Sequential(before_resampling(each), nn.Upsample(scale_factor=2.0)) for each in (middle, fine)
        )
        self.down_blocks = nn.ModuleList(CrossStage(2 * each, each, depth, residual=False) for each in (middle, fine))
        self.shrink = nn.ModuleList(
            nn.Sequential(before_resampling(each), SiluConv(each, each, 3, 2)) for each in (fine, middle)
        )
        self.up_blocks = nn.ModuleList(
            CrossStage(2 * inputs, outputs, depth, residual=False)
            for inputs, outputs in ((fine, middle), (middle, coarse))
        )

    def forward(self, grids: Sequence[Tensor]) -> list[Tensor]:
        features, reduced = grids[2], []
        for reduce, enlarge, block, lateral in zip(
            self.reduce, self.enlarge, self.down_blocks, grids[1::-1], strict=True
        ):
            reduced.append(reduce(features))
            features = block(torch.cat([enlarge(reduced[-1]), lateral], 1))
        outputs = [features]
        for shrink, block, lateral in zip(self.shrink, self.up_blocks, reversed(reduced), strict=True):
            outputs.append(block(torch.cat([shrink(outputs[-1]), lateral], 1)))
        return outputs
