"""The share found of simulated boats in the reference sea, by their length and contrast.

python benchmarks/sizes.py [--model NAME|FILE]
"""

import argparse

import numpy as np
from accuracy import best_scores

import sarship
from sarship.simulation.sea import REFERENCE_SEA
from sarship.simulation.ships import Hull, gain_for

LENGTHS_PX, CONTRASTS_DB = (3, 5, 8, 16), (7, 8, 9, 10, 12, 23)
BOATS_A_SIDE, APART_PX = 15, 128


def found(detector: sarship.Detector, length_px: float, contrast_db: float) -> float:
    rng = np.random.default_rng(0)
    power = REFERENCE_SEA.power(rng, (BOATS_A_SIDE * APART_PX,) * 2)
    berths, gain = np.argwhere(np.ones((BOATS_A_SIDE,) * 2)), gain_for(contrast_db, float(np.median(power)))
    points = APART_PX * (berths + rng.uniform(0.3, 0.7, berths.shape))
    for colrow in points:
        Hull.random(rng, length_px, contrast_db).echo(rng).add_to(power, colrow, gain)
    return float((best_scores(detector.detect(np.sqrt(power) * 60), points) > 0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="default")
    detector = sarship.Detector(parser.parse_args().model)
    print("| Length |", *(f"{contrast} dB |" for contrast in CONTRASTS_DB))
    print("|" + " --- |" * (len(CONTRASTS_DB) + 1))
    for length in LENGTHS_PX:
        print(f"| {length} px |", *(f"{100 * found(detector, length, contrast):.0f} |" for contrast in CONTRASTS_DB))


if __name__ == "__main__":
    main()
