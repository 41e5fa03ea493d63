"""Precision against recall."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.scores import RECALL_STEPS, precision_curves
from sarship.outputs.figures import save_figure


def save_pr_curves(evaluations: Sequence[Evaluation], path: str | os.PathLike[str]) -> None:
    """One colour for each model: solid at IoU 0.5, dashed at 0.75, and a dot at its threshold."""
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    for each in evaluations:
        curves = [precision_curves(matches) for matches in each.matching.classes.values() if matches.wanted.any()]
        if curves:
            precision, scores = np.mean(curves, 0), each.scores
            label = f"{each.name} (AP50 {100 * (scores['ap50'] or 0):.1f})".replace("$", r"\$")
            (line,) = axes.plot(RECALL_STEPS, precision[0], label=label)
            axes.plot(RECALL_STEPS, precision[5], "--", color=line.get_color(), linewidth=1)
            axes.plot(scores["recall"] or 0, scores["precision"] or 0, "o", color=line.get_color())
            axes.legend(loc="lower left")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.01), title="IoU 0.5 (solid) and 0.75")
    axes.grid(alpha=0.3)
    save_figure(figure, Path(path))
