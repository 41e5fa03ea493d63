"""Time sarship and its peer, YOLO11n, on the simulated benchmark scene. Run it on an idle machine.

    python benchmarks/speed.py [--peer PYTHON] [--models NAME|FILE...] [--folder DIR]

PYTHON is an interpreter with `ultralytics`, `sahi` and `openvino`; `make benchmark` sets one up. All times but that of
the network alone are of whole processes. The scenes take 2.1 GB in DIR and are kept.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

SCENE = {"height": 16_700, "width": 25_000, "ships": 400}
PEER = Path(__file__).with_name("peer.py").resolve()
SHORT_RUNS = 3  # the median of so many, for runs under ten seconds


def make_scenes(folder: Path) -> None:
    import cv2
    import numpy as np

    from sarship.simulation.scenes import SEA_AMPLITUDE, SimulatedScene
    from sarship.simulation.sea import ROUGH_SEA

    reference = SimulatedScene(**SCENE)
    reference.write(folder / "reference.tif")
    replace(reference, sea=ROUGH_SEA).write(folder / "rough.tif")
    picture = np.concatenate([cv2.convertScaleAbs(band, alpha=30 / SEA_AMPLITUDE) for _, band in reference.bands()])
    cv2.imwrite(str(folder / "8-bit.tif"), picture, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    np.savetxt(folder / "truth.txt", reference.xyxy)


def timed(command: list, folder: Path) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of one process."""
    started = time.perf_counter()
    with (folder / "errors.log").open("w") as errors:
        environment = os.environ | {"YOLO_CONFIG_DIR": str(folder)}
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        )
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{(folder / 'errors.log').read_text()[-2000:]}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output


def prepared(parser: argparse.ArgumentParser, folder: str, make: Callable[[Path], None]) -> argparse.Namespace:
    """The arguments, once `make` has filled their folder: apart, since a child's peak memory starts at ours."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--folder", type=Path, default=Path(folder))
    parser.add_argument("--make", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    place = arguments.folder = arguments.folder.resolve()
    place.mkdir(parents=True, exist_ok=True)
    if arguments.make:
        make(place)
        (place / "made").touch()
        sys.exit()
    if not (place / "made").exists():
        timed([sys.executable, Path(sys.argv[0]).resolve(), "--make", "--folder", place], place)
    return arguments


def ours(folder: Path, scene: str, model: str, *options: str) -> tuple[float, float, set[int], int]:
    """Seconds, megabytes, which true ships were found, and the number of false rows."""
    command = [sys.executable, "-m", "sarship", "detect", f"{scene}.tif", "--model", model, *options]
    command += ["--device", "cpu", "-o", "ships.csv", "--overwrite"]
    runs = [timed(command, folder)]
    runs += [timed(command, folder) for _ in range(SHORT_RUNS - 1) if runs[0][0] < 10]
    truth = [[float(value) for value in line.split()] for line in (folder / "truth.txt").read_text().splitlines()]
    points = [
        [float(value) for value in line.split(",")[3:5]] for line in (folder / "ships.csv").read_text().splitlines()[1:]
    ]
    found = {nth for nth, (x0, y0, x1, y1) in enumerate(truth) for x, y in points if x0 <= x <= x1 and y0 <= y <= y1}
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs), found, len(points) - len(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--models", nargs="+", default=["default"], help="the first also runs --dense and on rough sea")
    arguments = prepared(parser, "runs/benchmark", make_scenes)
    folder = arguments.folder

    print(
        "| | seconds | MB | of 400 found | false | times faster than SAHI | than the network alone |\n|" + " --- |" * 7
    )
    peers = []
    if arguments.peer:
        peer = [arguments.peer.absolute(), PEER]
        timed([*peer, "prepare"], folder)
        seconds, megabytes, _ = timed([*peer, "sahi", "8-bit.tif"], folder)
        peers = [
            seconds,
            float(timed([*peer, "network", str(SCENE["height"] * SCENE["width"])], folder)[2].split()[-1]),
        ]
        print(f"| YOLO11n with SAHI | {seconds:.1f} | {megabytes:.0f} | | | | |")
        print(f"| YOLO11n on OpenVINO, network alone | {peers[1]:.1f} | | | | | |", flush=True)

    first, *others = [str(Path(model).resolve()) if Path(model).exists() else model for model in arguments.models]
    cases = [(scene, first, *options) for scene in ("reference", "rough") for options in ((), ("--dense",))]
    found = {}
    for case in cases + [("reference", model) for model in others]:
        seconds, megabytes, found[case], false = ours(folder, *case)
        ratios = " | ".join(f"{peer / seconds:.1f}" for peer in peers) or "|"
        label = " ".join([Path(case[1]).name, *case[2:]]) + ", rough sea" * (case[0] == "rough")
        print(f"| {label} | {seconds:.2f} | {megabytes:.0f} | {len(found[case])} | {false} | {ratios} |", flush=True)
    for screened, dense in (cases[:2], cases[2:]):
        print(f"\nOn {dense[0]} sea the screen lost {len(found[dense] - found[screened])} of --dense's ships.", end="")
    print()


if __name__ == "__main__":
    main()
