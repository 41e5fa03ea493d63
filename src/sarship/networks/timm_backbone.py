"""Any timm model as a backbone. Swin with `CSC` in its patch embedding is Swin-PAFF's Swin-CC."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models.swin_transformer import SwinTransformerBlock
from torch import Tensor, nn

from sarship.errors import SarshipError
from sarship.networks.paff import CSC, NEVER

SWIN_T = "swin_tiny_patch4_window7_224.ms_in1k"
HEAD_CHANNELS = 32  # of each of Swin's attention heads
STRIDES = (8, 16, 32)


class _SwinBlock(SwinTransformerBlock):
    def get_attn_mask(self, x: Any = None, device: Any = None, dtype: Any = None) -> Tensor | None:
        """timm's mask of shifted windows, by arithmetic. Its own nine slice writes export as slow scatters."""
        if not any(self.shift_size):
            return None
        wrapped = [
            (torch.arange(length, device=x.device) >= length - shift).float().view(-1, side)
            for length, shift, side in zip(x.shape[1:3], self.shift_size, self.window_size, strict=True)
        ]
        region = (2 * wrapped[0][:, None, :, None] + wrapped[1][:, None]).reshape(-1, self.window_area)
        return NEVER * (region[:, None] != region[:, :, None]).to(x.dtype)


class _WithContext(nn.LayerNorm):
    """The norm that ends Swin's patch embedding, followed by `CSC`."""

    def __init__(self, channels: int, eps: float) -> None:
        super().__init__(channels, eps)
        self.csc = CSC(channels)

    def forward(self, patches: Tensor) -> Tensor:
        return self.csc(super().forward(patches).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class TimmBackbone(nn.Module):
    """Gives the features at strides 8, 16 and 32, each normalised and through the block that `after_bridge` makes."""

    def __init__(
        self, name: str, inputs: int, after_bridge: Callable[[int], nn.Module], *, csc: bool = False, **shape: Any
    ) -> None:
        super().__init__()
        self._name, self._arguments = name, {"in_chans": inputs, "features_only": True, **shape}
        if name.startswith("swin"):  # any size, and windows that do not shrink with it
            self._arguments |= {"strict_img_size": False, "always_partition": True, "drop_path_rate": 0.0}
        try:
            body: Any = timm.create_model(name, **self._arguments)
            reductions = body.feature_info.reduction()
            self._chosen = [reductions.index(stride) for stride in STRIDES]
        except (RuntimeError, ValueError, TypeError) as error:
            raise SarshipError(
                f"network.backbone must be cspdarknet, swin, or a timm model with features at strides 8, 16 and 32. "
                f"{name} is not: {error}"
            ) from error
        self.body = body
        for block in body.modules():
            if isinstance(block, SwinTransformerBlock):
                block.__class__ = _SwinBlock
        self._channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        self.channels = [body.feature_info.channels()[nth] for nth in self._chosen]
        self.outputs = nn.ModuleList(nn.Sequential(nn.BatchNorm2d(each), after_bridge(each)) for each in self.channels)
        if csc and not self._channels_last:
            raise SarshipError(f"CSC sits in Swin's patch embedding, which {name} lacks. Pass --set network.csc=false.")
        if csc:
            embedding = body.patch_embed
            embedding.norm = _WithContext(embedding.norm.normalized_shape[0], eps=embedding.norm.eps)

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.body(image)
        grids = [features[nth].permute(0, 3, 1, 2) if self._channels_last else features[nth] for nth in self._chosen]
        return [output(grid) for output, grid in zip(self.outputs, grids, strict=True)]

    def pretrained_weights(self) -> list[nn.Parameter]:
        return [weight for key, weight in self.body.named_parameters() if ".csc." not in key]

    def load_pretrained(self, source: str) -> None:
        """`imagenet` downloads timm's weights, or takes them from its cache. Anything else is a file of them."""
        if source != "imagenet" and not Path(source).is_file():
            raise SarshipError(f"network.pretrained must be imagenet, none, or a file of weights. {source} is not.")
        overlay = None if source == "imagenet" else {"file": source}
        try:
            trained = timm.create_model(self._name, pretrained=True, pretrained_cfg_overlay=overlay, **self._arguments)
        except Exception as error:
            raise SarshipError(
                f"Cannot load the weights of {self._name} ({str(error).splitlines()[0][:200]}). Offline, download "
                f"model.safetensors from huggingface.co/timm/{self._name} and pass --set network.pretrained=FILE; "
                "or start from random weights with --set network.pretrained=none."
            ) from error
        self.body.load_state_dict(trained.state_dict(), strict=False)  # all but CSC


def swin_shape(width: int, depths: tuple[int, int, int, int]) -> dict[str, Any]:
    """timm's arguments for a Swin of any size."""
    heads = max(width // HEAD_CHANNELS, 1)
    return {"embed_dim": width, "depths": depths, "num_heads": tuple(heads << stage for stage in range(4))}
