"""Attention blocks by name: DSF-Net's own, and those its table 4 puts in their place."""

from typing import Literal

import torch
from torch import Tensor, nn

from sarship.networks.blocks import Conv
from sarship.networks.dsf import NLSA, PWSA, DualGate, shuffle_channels

Attention = Literal["none", "pwsa", "nlsa", "nlsa-shared", "nlsa-gated", "se", "shuffle", "cbam", "eca", "coordinate"]


class ShuffleAttention(DualGate):
    """Zhang and Yang, 2021: the two gates that PWSA builds on, then a channel shuffle."""

    def forward(self, features: Tensor) -> Tensor:
        return shuffle_channels(super().forward(features))


class CoordinateAttention(nn.Module):
    """Hou et al., 2021: scale by one gate made from the mean of each row and one from the mean of each column."""

    def __init__(self, channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(channels // reduction, 8)
        self.embed = Conv(channels, hidden, 1, activation=nn.Hardswish)
        self.for_rows, self.for_cols = nn.Conv2d(hidden, channels, 1), nn.Conv2d(hidden, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        embedded = self.embed(torch.cat([features.mean(3), features.mean(2)], 2)[..., None])
        rows, cols = self.for_rows(embedded[:, :, :height]), self.for_cols(embedded[:, :, height:])
        return features * rows.sigmoid() * cols.sigmoid().transpose(2, 3)


def attention(name: Attention, channels: int, groups: int) -> nn.Module:
    match name:
        case "none":
            return nn.Identity()
        case "pwsa":
            return PWSA(channels, groups)
        case "nlsa":
            return NLSA(channels, groups)
        case "nlsa-shared" | "nlsa-gated":
            return NLSA(channels, groups, "shared" if name == "nlsa-shared" else "gated")
        case "shuffle":
            return ShuffleAttention(channels, groups)
        case "coordinate":
            return CoordinateAttention(channels)

    from timm.layers import create_attn

    return create_attn(name, channels)
