"""The blocks of DSF-Net (Remote Sensing 15(18):4546, 2023). Each takes and gives (B, C, H, W), and needs only C."""

from typing import Literal

import torch
from torch import Tensor, nn

from sarship.networks.blocks import SPPF, Blend, Conv, SiluConv

GROUPS = 16
DILATIONS = (1, 3, 5)


def fitting_groups(channels: int, groups: int, parts: int) -> int:
    """The most groups, up to `groups`, that each split into `parts` equal parts."""
    if channels % parts:
        raise ValueError(f"{channels} channels do not split into {parts} parts")
    return next(count for count in range(groups, 0, -1) if channels % (count * parts) == 0)


def _grouped(features: Tensor, *counts: int) -> Tensor:
    """(B, *counts, rest, H, W). Not `unflatten`, which is traced with its example's size."""
    return features.reshape(features.shape[0], *counts, -1, features.shape[2], features.shape[3])


def split_groups(features: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """The first halves of all groups, and the second halves."""
    first, second = _grouped(features, groups, 2).unbind(2)
    return first.flatten(1, 2), second.flatten(1, 2)


def join_groups(first: Tensor, second: Tensor, groups: int) -> Tensor:
    """The inverse of `split_groups`."""
    return torch.stack([_grouped(half, groups) for half in (first, second)], 2).flatten(1, 3)


def shuffle_channels(features: Tensor) -> Tensor:
    """Interleave the two halves of the channels, so that the next layer's neighbours come from different groups."""
    return _grouped(features, 2).transpose(1, 2).flatten(1, 2)


class _Gate(nn.Module):
    """sigmoid(W x evidence + b) x features. It starts out the same for every channel and position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(channels)), nn.Parameter(torch.ones(channels))

    def gated(self, features: Tensor, evidence: Tensor) -> Tensor:
        return features * (self.weight[:, None, None] * evidence + self.bias[:, None, None]).sigmoid().to(
            features.dtype
        )


class ChannelGate(_Gate):
    """Scale each channel by a learned function of its mean (eq. 1)."""

    def forward(self, features: Tensor) -> Tensor:
        return self.gated(features, features.mean((2, 3), keepdim=True))


class SpatialGate(_Gate):
    """Scale each position by a learned function of its group norm, with one channel to a group (eq. 2)."""

    def forward(self, features: Tensor) -> Tensor:
        centred = features - features.mean((2, 3), keepdim=True)
        return self.gated(features, centred * (centred.float().square().mean((2, 3), keepdim=True) + 1e-5).rsqrt())


class DualGate(nn.Module):
    """In each group, one half through `ChannelGate` and the other through `SpatialGate`."""

    def __init__(self, channels: int, groups: int = GROUPS) -> None:
        super().__init__()
        self.groups = fitting_groups(channels, groups, 2)
        self.channel, self.spatial = ChannelGate(channels // 2), SpatialGate(channels // 2)

    def forward(self, features: Tensor) -> Tensor:
        first, second = split_groups(features, self.groups)
        return join_groups(self.channel(first), self.spatial(second), self.groups)


class PWSA(nn.Module):
    """Pixel-wise shuffle attention (eq. 1-3): `DualGate`, a pixel shuffle to (C/4, 2H, 2W), and the way back."""

    def __init__(self, channels: int, groups: int = GROUPS) -> None:
        super().__init__()
        self.gates = DualGate(channels, groups)
        self.restore = nn.Sequential(SiluConv(channels // 4, channels), SiluConv(channels, channels, 3, 2))

    def forward(self, features: Tensor) -> Tensor:
        return self.restore(nn.functional.pixel_shuffle(self.gates(features), 2))


class NonLocal(nn.Module):
    """In each group, y_i = mean over j of (query_i . key_j) value_j (Wang et al., 2018, the dot-product form).

    Keys and values are multiplied first, so the cost is linear in positions.
    """

    def __init__(self, channels: int, groups: int, *, gated: bool = False) -> None:
        super().__init__()
        self.groups = groups
        self.query = ChannelGate(channels) if gated else nn.Conv2d(channels, channels, 1, groups=groups)
        self.key = SpatialGate(channels) if gated else nn.Conv2d(channels, channels, 1, groups=groups)
        self.value = nn.Conv2d(channels, channels, 1, groups=groups)
        self.out = Conv(channels, channels, 1, activation=nn.Identity, groups=groups)

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = (
            _grouped(part(features), self.groups).flatten(3) for part in (self.query, self.key, self.value)
        )
        context = (value / key.shape[-1]) @ key.transpose(2, 3)
        return self.out((context @ query).reshape(features.shape))


class NLSA(nn.Module):
    """Non-local shuffle attention: in each group, one half through `DualGate` and the other through `NonLocal`.

    Section 3.3 rejects two variants. In `shared`, the non-local block is also fed the gates' feature maps. In
    `gated`, gates replace the 1 x 1 convolutions of its query and key.
    """

    def __init__(
        self, channels: int, groups: int = GROUPS, variant: Literal["paper", "shared", "gated"] = "paper"
    ) -> None:
        super().__init__()
        self.groups, self.shared = fitting_groups(channels, min(groups, max(channels // 8, 1)), 4), variant == "shared"
        self.gates = DualGate(channels // 2, self.groups)
        self.non_local = NonLocal(channels // 2, self.groups, gated=variant == "gated")

    def forward(self, features: Tensor) -> Tensor:
        first, second = split_groups(features, self.groups)
        distant = self.non_local(first + second if self.shared else second)
        return shuffle_channels(join_groups(self.gates(first), distant, self.groups))


class AtrousFields(nn.ModuleList):
    """Three 3 x 3 convolutions of the same input, with growing receptive fields."""

    def __init__(self, channels: int, dilations: tuple[int, int, int]) -> None:
        super().__init__(SiluConv(channels, channels, 3, dilation=rate) for rate in dilations)

    def forward(self, features: Tensor) -> list[Tensor]:
        return [field(features) for field in self]


class SCTS(nn.Module):
    """Weigh three maps, position by position, by what three receptive fields of its own see (figure 6)."""

    def __init__(self, channels: int, dilations: tuple[int, int, int] = DILATIONS) -> None:
        super().__init__()
        self.fields, self.blend = AtrousFields(channels, dilations), Blend(channels)

    def forward(self, features: Tensor, maps: list[Tensor]) -> Tensor:
        return self.blend(maps, self.fields(features))


class TRFSPP(nn.Module):
    """Triple receptive field pooling (figure 5): SPPF, plus three atrous convolutions weighed by `SCTS`."""

    def __init__(self, channels: int, dilations: tuple[int, int, int] = DILATIONS) -> None:
        super().__init__()
        self.sppf, self.fields, self.scts = SPPF(channels), AtrousFields(channels, dilations), SCTS(channels, dilations)

    def forward(self, features: Tensor) -> Tensor:
        return self.sppf(features) + self.scts(features, self.fields(features))
