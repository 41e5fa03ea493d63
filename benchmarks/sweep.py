"""Time commands on small, large and awkward inputs, all simulated. Use an idle machine, after `speed.py`.

    python benchmarks/sweep.py [--folder DIR] [--only WORD...]

The inputs take 10 GB in DIR, beside the benchmark scene, and are kept.
"""

import argparse
import shutil
import sys
from pathlib import Path

from speed import prepared, timed

CROWD = "detect crowd.SAFE --overwrite -o"
CASES = {
    "--help": "--help",
    "one chip, PNG": "detect chips/0000.png",
    "one chip, GeoTIFF": "detect chip.tif",
    "1,000 chips": "detect chips -o chips.csv --overwrite",
    "1,000 chips, batch": "batch chips --out batch",
    "the scene": "detect ../reference.tif -o a.csv --overwrite",
    "the scene, info": "info ../reference.tif",
    "the scene, --picture and --report": "detect ../reference.tif --picture a.png --report a.html --overwrite",
    "the scene, tiled and deflated": "detect deflated.tif -o a.csv --overwrite",
    "the scene, tiled and ZSTD": "detect zstd.tif -o a.csv --overwrite",
    "ten times the scene": "detect tenfold.tif -o a.csv --overwrite",
    "six scenes, batch, one worker of two threads": "batch six --out batch --workers 1",
    "six scenes, batch, two workers": "batch six --out batch --workers 2",
    "50 megapixels of crowded coast, unmasked": "detect coast.tif -o a.csv --overwrite",
    "50 megapixels of sea ice": "detect ice.tif -o a.csv --overwrite",
    "50,000 ships, CSV": f"{CROWD} a.csv",
    "50,000 ships, with AIS and the report": f"{CROWD} a.gpkg --ais crowd.csv --report a.html",
    "9,000 images, data check": "data check labelled",
    "9,000 images, data convert": "data convert labelled -o batch --to coco",
    "9,000 images, eval": "eval --data labelled --split all",
    "9,000 images, train for 20 steps": "train --data labelled --out batch --steps 20",
    "a small product": "detect small.SAFE",
    "with ten million AIS rows, Parquet": "detect small.SAFE --ais day.parquet",
    "with ten million AIS rows, NMEA": "detect small.SAFE --ais day.nmea",
    "50,000 ships, score against as many": "score points.csv --labels points.csv",
    "one chip, explain": "explain chips/0000.png --model default -o a.png --overwrite",
    "export": "export default -o a.onnx --overwrite",
    "demo": "demo batch",
}
# Each is timed in a process that has a detector, `found`, and has used it once.
CALLS = {
    "one chip as an array": ("cv2.imread('chips/0001.png', 0)", "found.detect(given)"),
    "1,000 chips": ("sorted(glob.glob('chips/*'))", "list(found.detect_each(given))"),
    "the scene": ("'../reference.tif'", "found.detect(given)"),
    "the scene as an array": ("sarship.open_scene('../reference.tif').read()", "found.detect(given)"),
}
CALL = """
import cv2, glob, time, sarship
found, given = sarship.Detector(), {}
found.detect("chips/0000.png")
started = time.perf_counter()
{}
print(f"{{time.perf_counter() - started:.2f}}")
"""
WRITERS = """
import sys, time, sarship
from sarship.batch.merging import merge
ships = sarship.Detector(ais="crowd.csv").detect("crowd.SAFE")
for suffix in ("csv", "geojson", "gpkg", "kml", "json"):
    started = time.perf_counter()
    ships.save(f"a.{suffix}", overwrite=True)
    print(f"| {len(ships):,} ships to .{suffix} | {time.perf_counter() - started:.2f} | |")
again = sarship.Detections(ships.columns | {"scene": "again"})
started = time.perf_counter()
merge([ships, again])
print(f"| merging them with a second sighting of each | {time.perf_counter() - started:.2f} | |")
"""


def make(folder: Path) -> None:
    import cv2
    import numpy as np
    import rasterio
    import rasterio.shutil

    import sarship
    from sarship.simulation.fields import fractal_field, from_db
    from sarship.simulation.products import SimulatedProduct
    from sarship.simulation.scenes import SimulatedScene
    from sarship.simulation.sea import REFERENCE_SEA

    rng, reference = np.random.default_rng(0), folder.parent / "reference.tif"
    for name in ("chips", "six", "labelled/images", "labelled/labels"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    SimulatedScene(512, 512, 3).write(folder / "chip.tif")
    for nth in range(1000):
        scene = SimulatedScene(320, 480, 3, seed=nth)
        pixels = cv2.convertScaleAbs(scene.pixels(), alpha=0.5)
        cv2.imwrite(str(folder / f"chips/{nth:04}.png"), pixels)
        rows = np.hstack([scene.xyxy[:, :2] + scene.xyxy[:, 2:], 2 * (scene.xyxy[:, 2:] - scene.xyxy[:, :2])]) / [
            960,
            640,
            960,
            640,
        ]
        for copy in range(9):  # other sea each time, or the audit would find nothing but duplicates
            sea = (30 * np.sqrt(REFERENCE_SEA.speckle(rng, pixels.shape))).astype(np.uint8)
            cv2.imwrite(str(folder / f"labelled/images/{nth}_{copy}.jpg"), np.where(pixels > 90, pixels, sea))
            np.savetxt(folder / f"labelled/labels/{nth}_{copy}.txt", np.hstack([np.zeros((3, 1)), rows]), "%g")
    for nth in range(6):
        (folder / f"six/{nth}.tif").symlink_to(reference)
    for name, codec in (("deflated", "deflate"), ("zstd", "zstd")):
        rasterio.shutil.copy(
            reference,
            folder / f"{name}.tif",
            tiled=True,
            blockxsize=512,
            blockysize=512,
            compress=codec,
            zlevel=1,
            zstd_level=1,
        )
    with rasterio.open(reference) as one:
        size = {"height": 5 * one.height, "width": 2 * one.width, "bigtiff": "yes"}
        with rasterio.open(folder / "tenfold.tif", "w", **one.profile | size) as ten:
            for top in range(0, ten.height, 835):
                band = one.read(1, window=((top % one.height, top % one.height + 835), (0, one.width)))
                ten.write(np.tile(band, 2), 1, window=((top, top + 835), (0, ten.width)))

    SimulatedScene(5000, 10_000, 2000, land_share=0.4).write(folder / "coast.tif")
    floes = from_db(8 * np.tanh(3 * fractal_field(rng, (5000, 10_000), 150, 0.75)))
    cv2.imwrite(
        str(folder / "ice.tif"), (60 * np.sqrt(floes * REFERENCE_SEA.speckle(rng, floes.shape))).astype(np.uint16)
    )

    # A ship every 480 m, each with its AIS.
    SimulatedProduct((-33, 45), 10_752, 10_752, 1).write(folder / "crowd.SAFE", folder / "crowd.csv", pixels=False)
    power = REFERENCE_SEA.power(rng, (10_752, 10_752))
    power.reshape(224, 48, 224, 48)[:, 22:26, :, 17:31] *= 100
    (folder / "crowd.SAFE/measurement").mkdir(exist_ok=True)
    cv2.imwrite(
        str(folder / "crowd.SAFE/measurement/iw-vv.tiff"),
        (60 * np.sqrt(power)).astype(np.uint16),
        [cv2.IMWRITE_TIFF_COMPRESSION, 1],
    )
    places = sarship.open_scene(folder / "crowd.SAFE").geolocation.lonlat(48.0 * np.argwhere(np.ones((224, 224))) + 24)
    lines = (
        f"{200_000_000 + nth},2024-06-21T17:{minute:02}:00,{lon:.6f},{lat:.6f},0\n"
        for minute in (8, 11, 14)
        for nth, (lon, lat) in enumerate(places)
    )
    (folder / "crowd.csv").write_text("mmsi,time,lon,lat,sog\n" + "".join(lines))
    rows = (f"crowd,{24 + 48 * row},{24 + 48 * col},140\n" for row, col in np.ndindex(224, 224))
    (folder / "points.csv").write_text(
        "scene_id,detect_scene_row,detect_scene_column,vessel_length_m\n" + "".join(rows)
    )
    make_ais(folder)


def make_ais(folder: Path) -> None:
    """A day of reports from vessels at anchor in and around a small product."""
    import numpy as np
    import polars as pl
    import pyais

    from sarship.simulation.products import SimulatedProduct

    SimulatedProduct((-33, 45), 2048, 2048, 20).write(folder / "small.SAFE", folder / "small.csv")
    lon, lat = np.random.default_rng(0).uniform([-33.5, 44.5], [-32.5, 45.5], (2000, 2)).T
    vessels = pl.DataFrame({"mmsi": 200_000_000 + np.arange(2000), "lon": lon, "lat": lat, "sog": 0.0})
    sentences = [pyais.encode_dict({"type": 1, **row})[0] for row in vessels.drop("sog").iter_rows(named=True)]
    seconds = pl.DataFrame({"second": 1_718_928_000 + np.linspace(0, 86_399, 5000).astype(int)})
    day = seconds.lazy().join(vessels.with_columns(sentence=pl.Series(sentences)).lazy(), how="cross")
    day.select(*vessels.columns, time=pl.from_epoch("second")).sink_parquet(folder / "day.parquet")
    day.select(pl.format("{} {}", "second", "sentence")).sink_csv(
        folder / "day.nmea", include_header=False, quote_style="never"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the cases with one of these words")
    arguments = prepared(parser, "runs/benchmark/sweep", make)
    folder = arguments.folder

    def run(case: str) -> tuple[float, float, str]:
        shutil.rmtree(folder / "batch", ignore_errors=True)
        return timed([sys.executable, "-m", "sarship", *case.split()], folder)

    print("| | seconds | MB |\n| --- | --- | --- |")
    for label, case in CASES.items():
        if any(word in label for word in arguments.only):
            runs = [run(case)]
            runs += [run(case) for _ in range(2) if runs[0][0] < 6]
            seconds, megabytes, _ = sorted(runs)[len(runs) // 2]
            print(f"| {label} | {seconds:.2f} | {'' if case.startswith('batch') else f'{megabytes:.0f}'} |", flush=True)
    for label, code in CALLS.items():
        if any(word in f"in Python, {label}" for word in arguments.only):
            seconds = timed([sys.executable, "-c", CALL.format(*code)], folder)[2].strip()
            print(f"| in Python, {label} | {seconds} | |", flush=True)
    if any(word in "writers" for word in arguments.only):
        print(timed([sys.executable, "-c", WRITERS], folder)[2], end="")


if __name__ == "__main__":
    main()
