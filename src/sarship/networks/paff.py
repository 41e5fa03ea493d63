"""The blocks of Swin-PAFF (Computers, Materials & Continua 77(2), 2023). Each works on (B, C, H, W)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sarship.networks.attention import CoordinateAttention
from sarship.networks.blocks import Blend, SiluConv
from sarship.networks.necks import PathAggregation

POOL_SIDES = (3, 5, 7)
NEVER = -1e4  # an energy that a softmax ignores, and that 16 bits can hold


class CrissCrossAttention(nn.Module):
    """Add to each position what attention gathers from its own row and column (Huang et al., 2019)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(channels // 8, 4)
        self.query, self.key = nn.Conv2d(channels, narrow, 1), nn.Conv2d(channels, narrow, 1)
        self.value = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        query, key, value = (part(features).permute(0, 2, 3, 1) for part in (self.query, self.key, self.value))
        along_row = query @ key.transpose(2, 3)  # (B, H, W, W)
        along_column = (query.transpose(1, 2) @ key.permute(0, 2, 3, 1)).transpose(1, 2)  # (B, H, W, H)
        rows = torch.arange(height, device=features.device)
        along_column = along_column + NEVER * (rows[:, None, None] == rows)  # the position itself counts in its row
        weights = torch.cat([along_column, along_row], 3).softmax(3).to(value.dtype)
        from_column = (weights[..., :height].transpose(1, 2) @ value.transpose(1, 2)).transpose(1, 2)
        return features + (from_column + weights[..., height:] @ value).permute(0, 3, 1, 2)


class SDP(nn.Module):
    """Max pooling at several sizes, fused by a depthwise separable convolution (section 3.2.2)."""

    def __init__(self, channels: int, sides: Sequence[int] = POOL_SIDES) -> None:
        super().__init__()
        self.sides = tuple(sides)
        wide = channels * (len(sides) + 1)
        self.fuse = nn.Sequential(SiluConv(wide, wide, 3, groups=wide), SiluConv(wide, channels))

    def forward(self, features: Tensor) -> Tensor:
        pooled = [nn.functional.max_pool2d(features, side, 1, side // 2) for side in self.sides]
        return self.fuse(torch.cat([features, *pooled], 1))


class CSC(nn.Module):
    """Criss-cross attention, SDP, and the same attention again (figure 2): each position then sees every other.

    It is added to its input by a gain that starts at zero, so pretrained layers after it work as they did.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attention, self.sdp = CrissCrossAttention(channels), SDP(channels)
        self.gain = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.gain * self.attention(self.sdp(self.attention(features)))


class ASFF(nn.Module):
    """Adaptive spatial feature fusion for one of three grids (Liu et al., 2019): resize the others to it, and blend."""

    def __init__(self, channels: Sequence[int], level: int) -> None:
        super().__init__()
        self.resize = nn.ModuleList(_resizer(each, channels[level], level - nth) for nth, each in enumerate(channels))
        self.blend = Blend(channels[level])
        self.expand = SiluConv(channels[level], channels[level], 3)

    def forward(self, grids: Sequence[Tensor]) -> Tensor:
        resized = [resize(grid) for resize, grid in zip(self.resize, grids, strict=True)]
        return self.expand(self.blend(resized, resized))


def _resizer(inputs: int, outputs: int, halvings: int) -> nn.Module:
    if halvings < 0:
        return nn.Sequential(SiluConv(inputs, outputs), nn.Upsample(scale_factor=2.0**-halvings))
    pools = [nn.MaxPool2d(3, 2, 1) for _ in range(halvings - 1)]
    return nn.Sequential(*pools, SiluConv(inputs, outputs, 3, 2)) if halvings else nn.Identity()


class PAFF(nn.Module):
    """Path aggregation with Coordinate Attention before each resampling, then `ASFF` for each grid (figure 4)."""

    def __init__(self, channels: Sequence[int], depth: int) -> None:
        super().__init__()
        self.paths = PathAggregation(channels, depth, before_resampling=CoordinateAttention)
        self.fusions = nn.ModuleList(ASFF(channels, level) for level in range(len(channels)))

    def forward(self, grids: Sequence[Tensor]) -> list[Tensor]:
        aggregated = self.paths(grids)
        return [fuse(aggregated) for fuse in self.fusions]
