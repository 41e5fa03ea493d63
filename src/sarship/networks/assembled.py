"""A detector assembled from a backbone, a neck and heads: YOLOv5, DSF-Net, YOLOX, Swin-PAFF, and any mix of them."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from sarship.networks.attention import Attention, attention
from sarship.networks.blocks import SPPF
from sarship.networks.darknet import Darknet, scaled_depth
from sarship.networks.dsf import DILATIONS, GROUPS, TRFSPP
from sarship.networks.heads import AnchorHead, DecoupledHead
from sarship.networks.necks import PathAggregation
from sarship.networks.network import Network, Prediction
from sarship.networks.paff import PAFF
from sarship.settings import require

GRID_STRIDES = (8, 16, 32)
ANCHORS_A_GRID = 3
WIDEST_HEAD = 256


@dataclass(frozen=True)
class AssembledSettings:
    """The defaults are YOLOv5s."""

    backbone: str = "cspdarknet"  # or swin, or the name of any timm model
    width: float = 0.5  # of CSPDarknet; the neck and heads follow the backbone's channels
    depth: float = 0.33  # of CSPDarknet and the neck
    swin_width: int = 96
    swin_depths: tuple[int, int, int, int] = (2, 2, 6, 2)
    csc: bool = False  # in Swin's patch embedding
    pretrained: str = "imagenet"  # for swin and timm backbones; or none, or a file of timm's weights
    channels: int = 3  # the grey image is repeated this often, as the papers' colour inputs do
    main_attention: Attention = "none"  # on the backbone's path after each bridge node
    lateral_attention: Attention = "none"  # between each bridge node and the neck
    groups: int = GROUPS  # of PWSA, NLSA and Shuffle Attention
    pooling: Literal["sppf", "trf-spp", "none"] = "sppf"
    dilations: tuple[int, int, int] = DILATIONS  # of TRF-SPP
    neck: Literal["pan", "paff"] = "pan"
    head: Literal["anchors", "decoupled"] = "anchors"
    anchors: tuple[float, ...] = ()  # nine pairs of width and height, small to large; none for k-means on the labels

    def __post_init__(self) -> None:
        require(0 < self.width <= 4 and 0 < self.depth <= 4, "width and depth must be over 0 and at most 4")
        require(min(self.channels, self.groups, *self.dilations) > 0, "channels, groups and dilations must be over 0")
        require(len(self.anchors) in (0, 18) and all(side > 0 for side in self.anchors), "anchors must be 18 sizes")
        require(self.swin_width > 0 and self.swin_width % 16 == 0, "swin_width must be a multiple of 16")
        require(min(self.swin_depths) > 0, "swin_depths must be over 0")
        require(not self.csc or self.backbone != "cspdarknet", "csc sits in Swin's patch embedding, so needs Swin")


class Assembled(Network):
    Settings = AssembledSettings

    def __init__(self, classes: int, settings: AssembledSettings) -> None:
        super().__init__()
        self.settings, self.head_kind = settings, settings.head
        self.backbone = _backbone(settings)
        channels = self.backbone.channels
        self.pooling = _pooling(settings, channels[-1])
        self.laterals = nn.ModuleList(attention(settings.lateral_attention, each, settings.groups) for each in channels)
        self.neck = (PAFF if settings.neck == "paff" else PathAggregation)(channels, scaled_depth(3, settings.depth))
        self.heads = _heads(settings, channels, classes)
        each = ANCHORS_A_GRID if settings.head == "anchors" else 1
        self.strides = tuple(stride for stride in GRID_STRIDES for _ in range(each))
        parts = (settings.backbone, settings.main_attention, settings.lateral_attention, settings.neck)
        self.pools_globally = parts != ("cspdarknet", "none", "none", "pan")
        self._pretrained = settings.backbone != "cspdarknet" and settings.pretrained != "none"

    def predict(self, image: Tensor) -> Prediction:
        *finer, coarsest = self.backbone(image.expand(-1, self.settings.channels, -1, -1))
        grids = [lateral(grid) for lateral, grid in zip(self.laterals, (*finer, self.pooling(coarsest)), strict=True)]
        return Prediction.join([head(grid) for head, grid in zip(self.heads, self.neck(grids), strict=True)])

    def load_pretrained(self) -> None:
        if self._pretrained:
            self.backbone.load_pretrained(self.settings.pretrained)

    def pretrained_weights(self) -> list[nn.Parameter]:
        return self.backbone.pretrained_weights() if self._pretrained else []


def _backbone(settings: AssembledSettings) -> Any:
    def after_bridge(channels: int) -> nn.Module:
        return attention(settings.main_attention, channels, settings.groups)

    if settings.backbone == "cspdarknet":
        return Darknet(settings.channels, settings.width, settings.depth, after_bridge)

    from sarship.networks.timm_backbone import SWIN_T, TimmBackbone, swin_shape

    swin = settings.backbone == "swin"
    name, shape = (SWIN_T, swin_shape(settings.swin_width, settings.swin_depths)) if swin else (settings.backbone, {})
    return TimmBackbone(name, settings.channels, after_bridge, csc=settings.csc, **shape)


def _pooling(settings: AssembledSettings, channels: int) -> nn.Module:
    if settings.pooling == "trf-spp":
        return TRFSPP(channels, settings.dilations)
    return SPPF(channels) if settings.pooling == "sppf" else nn.Identity()


def _heads(settings: AssembledSettings, channels: list[int], classes: int) -> nn.ModuleList:
    grids = list(zip(channels, GRID_STRIDES, strict=True))
    if settings.head == "decoupled":
        return nn.ModuleList(
            DecoupledHead(each, classes, stride, min(channels[0], WIDEST_HEAD)) for each, stride in grids
        )
    # Until labels are seen: squares that double from grid to grid.
    sides = settings.anchors or [2 * stride * 2 ** (nth / 3) for stride in GRID_STRIDES for nth in (0, 0, 1, 1, 2, 2)]
    anchors = torch.tensor(sides, dtype=torch.float32).view(len(grids), ANCHORS_A_GRID, 2)
    return nn.ModuleList(
        AnchorHead(each, classes, stride, own) for (each, stride), own in zip(grids, anchors, strict=True)
    )
