"""A data set's box sizes and anchors, drawn as in DSF-Net's figure 9."""

import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sarship.datasets.anchors import fit_anchors, shape_ious
from sarship.datasets.dataset import Dataset
from sarship.errors import SarshipError
from sarship.outputs.figures import save_figure


def save_size_plots(dataset: Dataset, path: str | os.PathLike[str]) -> None:
    sizes = dataset.box_sizes()
    if not len(sizes):
        raise SarshipError(f"{dataset.name} has no boxes to draw.")
    anchors = fit_anchors(sizes)
    figure = Figure(figsize=(11, 5), layout="constrained")
    histogram, scatter = figure.subplots(1, 2)
    sides = np.sqrt(sizes.prod(1))
    histogram.hist(sides, np.geomspace(sides.min() * 0.9, sides.max() * 1.1, 40))
    for limit in (32, 96):
        histogram.axvline(limit, color="grey", linestyle="--")
    histogram.set(xscale="log", xlabel="square root of area (px)", ylabel="boxes", title="Sizes, with COCO's limits")
    scatter.scatter(*sizes.T, c=shape_ious(sizes, anchors).argmax(1), s=5, cmap="tab10", vmin=0, vmax=10, alpha=0.6)
    scatter.scatter(*anchors.T, c="black", marker="x")
    scatter.set(xscale="log", yscale="log", xlabel="width (px)", ylabel="height (px)", title="Anchors by k-means")
    save_figure(figure, Path(path))
