"""Recall against contrast for a model and for CFAR, at the same number of false ships.

    python benchmarks/contrast.py DATA [--model NAME|FILE]

The ships are real (OpenSARShip's test scenes), and are dimmed and set in simulated sea. The model keeps its own
threshold, and CFAR gets the lowest at which it has no more false ships in 200 megapixels of that sea.
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import SCENE_SIDE_PX, Bench, best_scores, sown

import sarship
from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import REFERENCE_SEA, ROUGH_SEA

EDGES_DB = np.arange(8, 22, 2)
EMPTY_SCENES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    model, cfar = sarship.Detector(arguments.model), sarship.Detector("cfar", threshold=0.42)
    bench = Bench(arguments.data, model, [model.threshold], validation=False)

    print("| Sea | Detector | False ships |", *(f"{low}-{low + 2} dB |" for low in EDGES_DB[:-1]))
    print("|" + " --- |" * (len(EDGES_DB) + 2))
    for name, sea in {"reference": REFERENCE_SEA, "rough": ROUGH_SEA}.items():
        empty = (
            SimulatedScene(SCENE_SIDE_PX, SCENE_SIDE_PX, 0, sea=sea, seed=seed).pixels() for seed in range(EMPTY_SCENES)
        )
        ours, theirs = map(
            np.concatenate, zip(*((model.detect(each).score, cfar.detect(each).score) for each in empty), strict=True)
        )
        tuned = np.sort([*theirs, *[cfar.threshold] * (len(ours) + 1)])[-len(ours) - 1] + 1e-6
        amplitude, points, contrast_db = sown(bench, sea, (EDGES_DB[0], EDGES_DB[-1]), copies=6)
        for label, detector, threshold in (
            (arguments.model, model, model.threshold),
            (f"cfar at {tuned:.3f}", cfar, tuned),
        ):
            found, band = (
                best_scores(detector.detect(amplitude), points) >= threshold,
                np.digitize(contrast_db, EDGES_DB),
            )
            false = len(ours) if detector is model else (theirs >= tuned).sum()
            print(
                f"| {name} | {label} | {false} |",
                *(f"{100 * found[band == nth].mean():.0f} |" for nth in range(1, len(EDGES_DB))),
            )


if __name__ == "__main__":
    main()
