"""What networks make of an image: detections, feature heat maps and Grad-CAM, side by side (DSF-Net, figures 10-13)."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sarship.detection.detector import Detector
from sarship.errors import SarshipError
from sarship.model_file import SIDE_MULTIPLE_PX, ModelFile
from sarship.networks.building import load_network
from sarship.outputs.picture import MARK_BGR, check_picture, draw_boxes, write_picture
from sarship.scaling import sea_level, to_grey
from sarship.scenes.inputs import open_scene
from sarship.scenes.window import Window

LARGEST_PX = 1600  # gradients for more would take gigabytes
RIM_PX = 96
PANEL_PX = 640
TITLE_PX = 26


@dataclass(frozen=True)
class Explanation:
    """Maps of the image's size, from 0 to 1."""

    features: NDArray  # how strongly the features that enter the heads answer
    grad_cam: NDArray  # how much they add to the scores of the ships (Selvaraju et al., 2017)


def explain_model(file: ModelFile, amplitude: NDArray) -> Explanation:
    network = load_network(file).requires_grad_(False)
    # A network answers to the edge of its input, which would outshine the ships. So the edge is moved out of sight.
    codes = file.card.scaling.codes(amplitude, sea_level(amplitude) or 1.0)
    codes = np.pad(codes, [(RIM_PX, RIM_PX - side % -SIDE_MULTIPLE_PX) for side in codes.shape], "reflect")
    grids: list[Tensor] = []

    def tap(head: torch.nn.Module, inputs: tuple[Tensor]) -> Tensor:
        grids.append(inputs[0].detach().requires_grad_())
        return grids[-1]

    with ExitStack() as hooks:
        for head in network.heads:
            hooks.enter_context(head.register_forward_pre_hook(tap))
        scores = network(torch.from_numpy(codes)[None, None]).scores()
    gradients = torch.autograd.grad(scores[scores >= min(file.card.threshold, scores.max().item())].sum(), grids)

    def combined(maps: list[Tensor]) -> NDArray:
        total = sum(cv2.resize(each[0].detach().numpy(), codes.shape[::-1]) for each in maps)
        total = np.asarray(total)[Window(RIM_PX, RIM_PX, *amplitude.shape).slices]
        return (total - total.min()) / (np.ptp(total) or 1)

    # About the median, which is the sea: what every position shares says nothing of where the network looks.
    centred = [grid - grid.flatten(2).median(2).values[..., None, None] for grid in grids]
    cams = [
        (grad.sum((2, 3), keepdim=True) * grid).sum(1).relu() for grid, grad in zip(centred, gradients, strict=True)
    ]
    return Explanation(combined([grid.abs().mean(1) for grid in centred]), combined(cams))


def explain(
    image: str | os.PathLike[str],
    models: Sequence[str],
    out: str | os.PathLike[str],
    *,
    window: Window | None = None,
    units: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a picture with a row for each model: its detections, its features, and its Grad-CAM."""
    check_picture(Path(out), overwrite=overwrite)
    if "cfar" in models:
        raise SarshipError("cfar is not a network, so it has no features to show. Use `sarship detect --picture`.")
    files = [ModelFile.open(model) for model in models]
    with open_scene(image, units=units) as scene:
        window = (window or scene.extent).within(scene.extent)
        if not 0 < min(window[2:]) <= max(window[2:]) <= LARGEST_PX:
            raise SarshipError(
                f"explain takes 1 to {LARGEST_PX} px a side, not {window.width} x {window.height}. "
                "Choose a part with --window COL,ROW,WIDTH,HEIGHT."
            )
        amplitude = scene.read(window)[0]
    zoom = PANEL_PX / max(amplitude.shape)
    size = max(round(amplitude.shape[1] * zoom), 1), max(round(amplitude.shape[0] * zoom), 1)
    grey = cv2.cvtColor(
        cv2.resize(to_grey(amplitude, sea_level(amplitude)), size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR
    )

    rows = []
    for model, file in zip(models, files, strict=True):
        ships = Detector(model).detect(amplitude, units="display" if amplitude.dtype == np.uint8 else "amplitude")
        boxed, maps = grey.copy(), explain_model(file, amplitude)
        draw_boxes(boxed, ships.xyxy * zoom, MARK_BGR, [f"{score:.2f}" for score in ships.score])
        panels = {
            f"{model}: {len(ships)} found": boxed,
            "features": _over(grey, maps.features),
            "Grad-CAM": _over(grey, maps.grad_cam),
        }
        rows.append(np.hstack([_titled(panel, title) for title, panel in panels.items()]))
    write_picture(Path(out), np.vstack(rows))


def _over(picture: NDArray, heat: NDArray) -> NDArray:
    colours = cv2.applyColorMap(cv2.resize((255 * heat).astype(np.uint8), picture.shape[1::-1]), cv2.COLORMAP_TURBO)
    return cv2.addWeighted(picture, 0.45, colours, 0.55, 0)


def _titled(panel: NDArray, title: str) -> NDArray:
    framed = cv2.copyMakeBorder(panel, TITLE_PX, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(framed, title, (4, TITLE_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
