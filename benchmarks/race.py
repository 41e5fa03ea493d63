"""Train the default network and YOLO11n from random weights, one after the other, and score both. Use an idle machine.

    python benchmarks/race.py SSDD --peer PYTHON [--minutes OURS THEIRS] [--folder DIR]

PYTHON is as for `speed.py`. Both learn from one copy of the set in YOLO's layout, and one evaluator scores their last
weights on its test list. What DIR holds already is not run again.
"""

import argparse
import json
import sys
from pathlib import Path

from speed import PEER, timed

FIGURES = ("ap50", "ap", "ap75")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--minutes", nargs=2, default=["10", "40"], metavar=("OURS", "THEIRS"))
    parser.add_argument("--folder", type=Path, default=Path("runs/race"))
    arguments = parser.parse_args()
    folder, (ours, theirs) = arguments.folder.resolve(), arguments.minutes
    folder.mkdir(parents=True, exist_ok=True)
    sarship = [sys.executable, "-m", "sarship"]
    steps = {
        "data": [*sarship, "data", "convert", arguments.data.resolve(), "-o", "data", "--to", "yolo"],
        "ours/model.safetensors": [
            *sarship,
            "train",
            "--data",
            "data",
            "--out",
            "ours",
            "--minutes",
            ours,
            "--device",
            "cpu",
        ],
        "theirs.json": [arguments.peer.absolute(), PEER, "train", "data", theirs, "theirs.json"],
    }
    for result, command in steps.items():
        if not (folder / result).exists():
            print(f"{result} took {timed(command, folder)[0] / 60:.1f} minutes in all.", flush=True)

    scored = timed(
        [*sarship, "eval", "--data", "data", "--model", "ours", "--results", "theirs.json", "--json"], folder
    )
    print("| | Minutes | AP50 | AP50-95 | AP75 | Inshore AP50-95 |\n|" + " --- |" * 6)
    for name, minutes, report in zip(("default", "YOLO11n"), arguments.minutes, json.loads(scored[2]), strict=True):
        figures = [*(report[key] for key in FIGURES), report["inshore"]["ap"]]
        print(f"| {name} | {minutes} |", *(f"{100 * figure:.1f} |" for figure in figures))


if __name__ == "__main__":
    main()
