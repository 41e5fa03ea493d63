"""A model's accuracy on and off the benchmark it learned from.

    python benchmarks/accuracy.py DATA [--model NAME|FILE] [--validation] [--only ROW...]

DATA holds `ssdd/`, `hrsid-part/`, `opensarship/`, `ls-ssdd-sample/` and `images/`. With --validation no test list is
touched and several thresholds are shown, so models and thresholds can be chosen there.
"""

import argparse
import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import sarship
from sarship import boxes
from sarship.datasets.images import read_amplitude
from sarship.datasets.loading import open_dataset
from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.results import as_labelled
from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import REFERENCE_SEA, ROUGH_SEA, Sea
from sarship.simulation.ships import Echo, gain_for

VALIDATION_SCENES = ("84AB", "AB15")  # of OpenSARShip
KEPT_OUT_TILES = ("01_2_17", "01_1_4", "01_1_9")  # of LS-SSDD; the first has land
TROUBLED_SEA = Sea(swell_db=1.0, slicks_db=8, steps_db=2, scalloping_db=1)
NEAR_PX = 10
SCENE_SIDE_PX = 5000


@dataclass
class Bench:
    data: Path
    detector: sarship.Detector  # set to the lowest of the thresholds
    thresholds: list[float]
    validation: bool

    def at_thresholds(self, figure) -> object:
        values = {f"{threshold:g}": figure(threshold) for threshold in self.thresholds}
        return values if self.validation else next(iter(values.values()))

    def scored(self, name: str, change=lambda pixels: pixels) -> dict:
        dataset = open_dataset(self.data / name)
        held_out = dataset.for_training(0.06)[1] if name == "ssdd" else dataset.split("train")
        samples = held_out if self.validation else dataset.split("test")
        scorer = sarship.Detector(self.detector.finder, threshold=self.detector.finder.scoring_threshold)
        found = [as_labelled(scorer.detect(change(read_amplitude(s.path))), dataset) for s in samples]
        result = Evaluation("", dataset, "", samples, found, self.thresholds[0])
        figures = {key: percent(result.scores[key]) for key in ("ap50", "ap")}
        if inshore := result.part("inshore"):
            figures["inshore ap"] = percent(inshore.scores["ap"])
        for key in ("precision", "recall"):
            figures[key] = self.at_thresholds(lambda t, key=key: percent(replace(result, threshold=t).scores[key]))
        return figures

    def chips(self) -> Iterator[tuple[str, NDArray]]:
        """The name of each OpenSARShip chip, and the middle of its ship."""
        with (self.data / "opensarship/ships.csv").open() as file:
            for row in csv.DictReader(file):
                if (row["scene"] in VALIDATION_SCENES) == self.validation:
                    ends = [[float(row[f"{end}_{axis}"]) for axis in ("col", "row")] for end in ("head", "tail")]
                    yield row["chip"], np.mean(ends, 0)


def percent(share: float | None) -> float | None:
    return None if share is None else round(100 * float(share), 1)


def best_scores(ships: sarship.Detections, points: NDArray) -> NDArray:
    """For each point, the best score of a ship whose centre is near it."""
    near = np.linalg.norm(points[:, None] - boxes.centres(ships.xyxy), axis=2) <= NEAR_PX
    return (near * ships.score).max(1, initial=0)


def ssdd(bench: Bench) -> dict:
    return bench.scored("ssdd")


def ssdd_speckled(bench: Bench) -> dict:
    """Each pixel's amplitude times that of single-look speckle."""
    rng = np.random.default_rng(0)
    return bench.scored(
        "ssdd", lambda a: np.rint(a * np.sqrt(rng.exponential(1, a.shape))).clip(0, 255).astype(np.uint8)
    )


def hrsid(bench: Bench) -> dict:
    return bench.scored("hrsid-part")


def opensarship(bench: Bench) -> dict:
    """The share found in each of three units, which the detector must tell for itself."""
    rows = []
    for name, middle in bench.chips():
        power = sarship.open_scene(bench.data / "opensarship/sigma0" / name, units="power").read() ** 2
        forms = (
            bench.data / "opensarship/amplitude" / name,
            bench.data / "opensarship/sigma0" / name,
            10 * np.log10(power),
        )
        found = [bench.detector.detect(form) for form in forms]
        inside = [((ships.xyxy[:, :2] <= middle) & (ships.xyxy[:, 2:] >= middle)).all(1) for ships in found]
        rows.append([(ships.score * holds).max(initial=0) for ships, holds in zip(found, inside, strict=True)])
    scores = np.array(rows)
    return {
        "chips": len(scores),
        "found as amplitude, power, dB": bench.at_thresholds(lambda t: [percent(s) for s in (scores >= t).mean(0)]),
        "forms agree": bench.at_thresholds(lambda t: percent((np.ptp(1 * (scores >= t), axis=1) == 0).mean())),
    }


def sown(bench: Bench, sea: Sea, contrast_db: tuple[float, float], copies: int) -> tuple[NDArray, NDArray, NDArray]:
    """Simulated sea with real ships set in it: its amplitude, and their places and contrasts."""
    rng, echoes = np.random.default_rng(0), []
    for name, middle in bench.chips():
        power = sarship.open_scene(bench.data / "opensarship/amplitude" / name).read()[-1].astype(np.float32) ** 2
        rows, cols = np.indices(power.shape) + 0.5
        own = np.maximum(power - np.median(power), 0) * (np.hypot(cols - middle[0], rows - middle[1]) < 25)
        echoes += [Echo.normalised(own, np.tile(middle, 2))] * copies
    power = sea.power(rng, (SCENE_SIDE_PX, SCENE_SIDE_PX))
    berths = rng.permutation(np.argwhere(np.ones((SCENE_SIDE_PX // 160,) * 2)))[: len(echoes)]
    points, median = 160 * (berths + rng.uniform(0.3, 0.7, berths.shape)), float(np.median(power))
    contrasts_db = rng.uniform(*contrast_db, len(echoes))
    for echo, colrow, contrast in zip(echoes, points, contrasts_db, strict=True):
        echo.add_to(power, colrow, gain_for(contrast, median))
    return np.sqrt(power) * 60, points, contrasts_db


def dimmed(bench: Bench) -> dict:
    """Real ships at 10-14 dB, each set five times in the simulated reference sea."""
    amplitude, points, _ = sown(bench, REFERENCE_SEA, (10, 14), copies=5)
    scores = best_scores(bench.detector.detect(amplitude), points)
    return {"ships": len(scores), "found": bench.at_thresholds(lambda t: percent((scores >= t).mean()))}


def empty_sea(bench: Bench) -> dict:
    """False ships in simulated sea: 400 megapixels of each kind."""
    seeds = range(100, 116) if bench.validation else range(16)
    figures = {"megapixels": len(seeds) * SCENE_SIDE_PX**2 // 10**6}
    for name, sea in {"reference": REFERENCE_SEA, "troubled": TROUBLED_SEA, "rough": ROUGH_SEA}.items():
        scenes = (SimulatedScene(SCENE_SIDE_PX, SCENE_SIDE_PX, 0, sea=sea, seed=seed).pixels() for seed in seeds)
        scores = np.concatenate([bench.detector.detect(scene).score for scene in scenes])
        figures[name] = bench.at_thresholds(lambda t, scores=scores: int((scores >= t).sum()))
    return figures


def harbour(bench: Bench) -> dict:
    """trieste.jpg, half land, with no land mask; and the LS-SSDD tiles kept out of training."""
    if bench.validation:
        return {}
    (threshold,) = bench.thresholds
    ships = bench.detector.detect(bench.data / "images/trieste.jpg")
    points = np.loadtxt(bench.data / "images/trieste_ships.csv", delimiter=",", skiprows=1)
    tiles = [bench.detector.detect(bench.data / f"ls-ssdd-sample/JPEGImages_sub/{name}.jpg") for name in KEPT_OUT_TILES]
    return {
        "trieste found": f"{(best_scores(ships, points) >= threshold).sum()} of {len(points)}",
        "trieste rows": int((ships.score >= threshold).sum()),
        "rows in empty tiles": [int((tile.score >= threshold).sum()) for tile in tiles],
    }


ROWS = {row.__name__: row for row in (ssdd, ssdd_speckled, hrsid, opensarship, dimmed, empty_sea, harbour)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()

    detector = sarship.Detector(arguments.model)
    thresholds = [0.28, 0.32, 0.36, 0.4, 0.44] if arguments.validation else [detector.threshold]
    detector.threshold = min(thresholds)
    bench = Bench(arguments.data, detector, thresholds, arguments.validation)
    print(f"{arguments.model} on {detector.finder.runs_on}, at thresholds {thresholds}")
    for name in arguments.only:
        print(name, json.dumps(ROWS[name](bench)), flush=True)


if __name__ == "__main__":
    main()
