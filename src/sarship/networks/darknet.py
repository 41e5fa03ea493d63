"""The CSPDarknet backbone."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn

from sarship.networks.blocks import CrossStage, SiluConv

WIDTHS = (64, 128, 256, 512, 1024)  # at strides 2 to 32, before scaling
DEPTHS = (3, 6, 9, 3)


def scaled_depth(blocks: int, depth: float) -> int:
    return max(round(blocks * depth), 1)


class Darknet(nn.Module):
    """Gives the features at the bridge nodes, of strides 8, 16 and 32.

    `after_bridge` makes the block that follows each node on the main path. The last node has no path beside that one.
    """

    def __init__(self, inputs: int, width: float, depth: float, after_bridge: Callable[[int], nn.Module]) -> None:
        super().__init__()
        widths = [max(round(each * width / 8), 1) * 8 for each in WIDTHS]
        self.channels = widths[2:]
        self.stem = SiluConv(inputs, widths[0], 6, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(
                SiluConv(fine, coarse, 3, 2), CrossStage(coarse, coarse, scaled_depth(blocks, depth), residual=True)
            )
            for (fine, coarse), blocks in zip(pairwise(widths), DEPTHS, strict=True)
        )
        self.attention = nn.ModuleList(after_bridge(channels) for channels in self.channels)

    def forward(self, image: Tensor) -> list[Tensor]:
        features, bridges = self.stages[0](self.stem(image)), []
        for stage, attend in zip(self.stages[1:], self.attention, strict=True):
            bridges.append(stage(features))
            features = attend(bridges[-1])
        return [*bridges[:-1], features]
