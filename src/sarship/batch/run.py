"""`run_batch`: many scenes into one folder, going on from wherever an earlier run stopped."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sarship.batch.inputs import batch_inputs
from sarship.batch.merging import merge
from sarship.batch.results import file_name, read_result, stamp
from sarship.batch.structures import fixed_structures
from sarship.batch.workers import Job, connect, search
from sarship.detection.detections import Detections
from sarship.detection.detector import Detector
from sarship.errors import SarshipError
from sarship.files import LOCK, check_apart, exclusive, remove_drafts, whole_file, write_bytes
from sarship.model_file import find_model
from sarship.outputs.formats import check_destination, destinations
from sarship.outputs.tables import write_csv
from sarship.progress import Progress, silent
from sarship.scenes.remote import Url
from sarship.scenes.units import check_units
from sarship.table import TEXT, Schema, Table

RESULTS, STATUS, REGISTER = "scenes", "status.csv", "structures.csv"
STATUS_COLUMNS: Schema = {
    "scene": TEXT,
    "status": TEXT,
    "ships": TEXT,  # empty for a failure, never zero
    "seconds": (float, 2),
    "message": TEXT,
    "result": TEXT,
}
STATED = ("units", "pixel_size_m")

logger = logging.getLogger("sarship")


@dataclass(frozen=True)
class Batch:
    ships: Detections  # merged
    status: Table
    structures: Table
    searched: int  # scenes searched in this run; the rest were done before, or could not be opened
    files: list[Path]


def run_batch(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    formats: Iterable[str] = ("gpkg", "csv"),
    progress: Progress = silent,
    **options: Any,
) -> Batch:
    """Search files, folders, globs, URLs and list files. `options` are `Detector`'s, `units` and `pixel_size_m`."""
    if scheduler and (workers or threads):
        raise SarshipError("A cluster has its own workers and threads. Give --scheduler alone.")
    if any(count is not None and count < 1 for count in (workers, threads)):
        raise SarshipError("--workers and --threads must be 1 or more.")
    folder, sources = Path(out), batch_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
    merged = [folder / f"ships.{suffix.lstrip('.').lower()}" for suffix in formats]
    ours = (folder / LOCK).exists()
    for path in (*merged, folder / STATUS, folder / REGISTER):
        if path.exists() and not ours:
            raise SarshipError(f"{path} exists, and no batch wrote it. Choose another --out.")
        check_destination(path, overwrite=True)
    stated = {key: value for key in STATED if (value := options.pop(key, None)) is not None}
    stated |= {"units": check_units(stated["units"])} if "units" in stated else {}
    options, common = _settled(options, stated, check=not scheduler)

    check_apart(
        [*(each for path in merged for each in destinations(path).values()), folder / REGISTER],
        [*map(options.get, ("land", "aoi", "exclude")), *options["ais"]],
    )

    with exclusive(folder / LOCK, wait_s=0):
        remove_drafts(folder)
        remove_drafts(folder / RESULTS)
        paths: dict[str, Path] = {}
        failures: dict[str, str] = {}
        jobs = []
        with ThreadPoolExecutor(8) as pool:  # a server or a network disk answers slowly
            for (name, source), stamped in zip(sources.items(), pool.map(_stamp, sources.values()), strict=True):
                if isinstance(stamped, str):
                    failures[name] = stamped
                    continue
                paths[name] = folder / RESULTS / file_name(source, provenance := {"input": stamped, **common})
                if not paths[name].exists():
                    jobs.append(
                        Job(name, source if isinstance(source, Url) else source.absolute(), options, stated, provenance)
                    )
        logger.info("Scenes: %d. Done before: %d.", len(sources), len(paths) - len(jobs))
        for nth, (job, result) in enumerate(_searched(jobs, scheduler, workers, threads), 1):
            if isinstance(result, bytes):
                write_bytes(paths[job.name], result)
            else:
                failures[job.name] = result
            progress(nth / len(jobs))
        done = {name: read_result(path, name) for name, path in paths.items() if name not in failures}
        status = _status(list(sources), done, failures, paths)
        ships = merge(list(done.values()))
        structures = fixed_structures(ships)
        files = [written for path in merged for written in ships.save(path, overwrite=True)]
        for name, table in ((REGISTER, structures), (STATUS, status)):
            with whole_file(folder / name) as draft:
                write_csv(table, draft)
            files.append(folder / name)
    return Batch(ships, status, structures, len(jobs), files)


def _settled(options: dict[str, Any], stated: dict[str, Any], *, check: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options as a worker in another folder can take them, and all in them that decides a result."""
    here: dict[str, Any] = options | ({} if check else {"device": "cpu"})  # a cluster may have the GPU
    detector = Detector(**here, threads=1)  # a bad option is told once
    model = str(options.get("model", "default"))
    weights = None if model == "cfar" else find_model(model)
    files = {name: [path.absolute() for path in paths] for name, paths in detector.chart.files.items()}
    portable = options | {name: paths if name == "ais" else paths[0] for name, paths in files.items()}
    portable["model"] = weights.absolute() if weights and Path(model).exists() else model
    return portable, {
        "model": weights and hashlib.sha256(weights.read_bytes()).hexdigest(),
        "settings": detector.settings | stated,
        # AIS files are too large to be told by their contents.
        "files": {
            name: [stamp(path) if name == "ais" else hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
            for name, paths in files.items()
        },
    }


def _stamp(source: Path | Url) -> dict[str, Any] | str:
    try:
        return stamp(source)
    except (SarshipError, OSError) as error:
        return str(error)


def _searched(
    jobs: list[Job], scheduler: str | None, workers: int | None, threads: int | None
) -> Iterator[tuple[Job, bytes | str]]:
    """Each job as it ends, with its result or the reason that it failed."""
    from distributed import KilledWorker, as_completed

    if not jobs:
        return
    with connect(scheduler, workers, threads, len(jobs)) as client:
        waiting = dict(zip(client.map(search, jobs, pure=False), jobs, strict=True))
        for future, result in as_completed(list(waiting), with_results=True, raise_errors=False, loop=client.loop):
            if future.status == "error":
                error = result[1]
                result = str(error) if isinstance(error, SarshipError) else f"{type(error).__name__}: {error}"
                if isinstance(error, KilledWorker):
                    result = "Every worker that took it died, as it would for want of memory. Use fewer workers."
            elif future.status != "finished":
                raise SarshipError("The cluster went away. Run the batch again to go on where it stopped.")
            yield waiting.pop(future), result
            future.release()


def _status(names: list[str], done: dict[str, Detections], failures: dict[str, str], paths: dict[str, Path]) -> Table:
    rows: list[tuple[Any, ...]] = []
    for name in names:
        if name in failures:
            rows.append((name, "failed", "", None, failures[name], ""))
        else:
            (scene,) = done[name].scenes
            status = "no ships" if scene.status == "none found" else scene.status
            rows.append(
                (name, status, scene.ships, scene.seconds, "; ".join(scene.notes), f"{RESULTS}/{paths[name].name}")
            )
    return Table(STATUS_COLUMNS, dict(zip(STATUS_COLUMNS, zip(*rows, strict=True), strict=True)))
