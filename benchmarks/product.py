"""Time the analyst's command on a simulated full-size dual-polarisation product with a coast. Use an idle machine.

    python benchmarks/product.py [--folder DIR]

The product, its zip and ten million AIS rows take 5 GB in DIR and are kept.
"""

import argparse
import csv
import math
import shutil
import sys
import time
import zipfile
from pathlib import Path

from speed import prepared, timed

PRODUCT = {"centre": (10.9, 57.9), "height": 16_700, "width": 25_000, "ships": 300}  # Jutland, Sweden and Norway
OPEN_SEA = {"centre": (-33, 45), "height": 8000, "width": 10_000, "ships": 300, "ascending": False, "seed": 3}
AIS_ROWS, VESSELS = 10_000_000, 4000
DANISH = (
    "# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,ROT,SOG,COG,Heading,IMO,Callsign,Name,"
    "Ship type,Cargo type,Width,Length,Type of position fixing device,Draught,Destination,ETA,Data source type,A,B,C,D"
)


def simulate(folder: Path, settings: dict):
    import numpy as np

    from sarship.simulation.products import SimulatedProduct

    product = SimulatedProduct(**settings)
    truth = product.write(folder / "product.SAFE", folder / "ais.csv")
    np.savetxt(folder / "truth.txt", np.column_stack([truth.colrow, truth.traffic.mmsi, truth.traffic.silent]))
    return product


def make(folder: Path) -> None:
    import numpy as np
    import polars as pl

    simulate(folder / "open", OPEN_SEA)
    product = simulate(folder, PRODUCT)
    shutil.make_archive(str(folder / "product"), "zip", folder, "product.SAFE")

    # A day of other vessels in the scene's own area, silent in the hour of the image, with all the Danish columns.
    rng, own = np.random.default_rng(0), pl.read_csv(folder / "ais.csv", infer_schema=False)
    filler = dict.fromkeys(DANISH.split(","), "Unknown") | {"Navigational status": "Under way using engine"}
    with (folder / "day.csv").open("wb") as file:
        for hour in range(24):
            vessel = rng.integers(VESSELS, size=AIS_ROWS // 23)
            second = np.sort(rng.integers(3600, size=len(vessel))) + 3600 * hour
            times = pl.Series(np.datetime64(product.start.date(), "ms") + 1000 * second).dt.strftime(
                "%d/%m/%Y %H:%M:%S"
            )
            columns = {"# Timestamp": times, "MMSI": 219_000_000 + vessel, "SOG": 0.0, "COG": 0.0, "Length": 100}
            columns |= {"Latitude": 57 + vessel % 63 / 35, "Longitude": 9 + vessel // 63 / 17}
            rows = own if hour == product.start.hour else pl.DataFrame(columns).filter(np.abs(second - 61_830) > 1900)
            rows.select(name if name in rows else pl.lit(text).alias(name) for name, text in filler.items()).write_csv(
                file, include_header=not hour, float_precision=6
            )


def inflate_seconds(path: Path) -> float:
    started = time.perf_counter()
    with zipfile.ZipFile(path) as archive:
        archive.testzip()
    return time.perf_counter() - started


def matching(folder: Path) -> str:
    with (folder / "ships.csv").open() as file:
        rows = list(csv.DictReader(file))
    own = declared = silent = dark = 0
    for col, row, mmsi, is_silent in (
        map(float, line.split()) for line in (folder / "truth.txt").read_text().splitlines()
    ):
        near = [each for each in rows if math.dist((col, row), (float(each["col"]), float(each["row"]))) < 15]
        declared, silent = declared + (not is_silent), silent + bool(is_silent)
        own += any(each["mmsi"] == f"{mmsi:09.0f}" for each in near)
        dark += bool(is_silent) and any(each["ais_status"] == "dark" for each in near)
    called = sum(each["ais_status"] == "dark" for each in rows)
    return f"Own MMSI: {own} of {declared} declared. Dark: {dark} of {silent} silent, and {called - dark} others."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    arguments = prepared(parser, "runs/benchmark/product", make)
    folder = arguments.folder

    print("| | seconds | MB |\n| --- | --- | --- |")
    print(f"| inflating the zip alone | {inflate_seconds(folder / 'product.zip'):.1f} | |")
    for options in (
        "product.SAFE",
        "product.zip",
        "product.SAFE --ais day.csv",
        "product.zip --ais ais.csv --report ships.html",
    ):
        command = [sys.executable, "-m", "sarship", "detect", *options.split(), "-o", "ships.csv", "--overwrite"]
        seconds, megabytes, _ = min(timed(command, folder) for _ in range(2))
        print(f"| {options} | {seconds:.1f} | {megabytes:.0f} |", flush=True)
    print(f"\nOn that coast. {matching(folder)}")
    arguments = ["detect", "product.SAFE", "--ais", "ais.csv", "-o", "ships.csv", "--overwrite"]
    timed([sys.executable, "-m", "sarship", *arguments], folder / "open")
    print(f"On the open sea. {matching(folder / 'open')}")


if __name__ == "__main__":
    main()
