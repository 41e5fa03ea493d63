"""Dask workers, on this machine or a cluster, and what each does with a scene."""

import json
import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any

import cv2
import dask
import distributed

from sarship.batch.results import encode
from sarship.detection.detector import Detector
from sarship.errors import SarshipError
from sarship.hardware import usable_cores
from sarship.scenes.remote import Url

WORKER_BYTES = 1.5e9  # what a dual-polarisation product may need
SCENES_AT_ONCE = 2  # in one worker: one is read while the other is searched
LOCAL = {
    "distributed.worker.profile.enabled": False,  # it samples every thread a hundred times a second
    "distributed.admin.tick.limit": "1h",
    "distributed.comm.timeouts.connect": "10s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
# `silence_logs` does not reach into a worker. What fails there comes back as a scene's message.
QUIET = "import logging\nlogging.getLogger('distributed').setLevel(logging.CRITICAL)\n"

_loading = Lock()


@dataclass(frozen=True)
class Job:
    name: str
    source: Path | Url
    options: Mapping[str, Any]  # the detector's
    stated: Mapping[str, Any]  # the scene's
    provenance: Mapping[str, Any]


@contextmanager
def connect(
    scheduler: str | None, workers: int | None, threads: int | None, scenes: int
) -> Iterator[distributed.Client]:
    """A client of the cluster at `scheduler`, or of workers started here, which share `threads` cores."""
    with ExitStack() as stack:
        address: Any = scheduler
        if not scheduler:
            cores = min(threads or usable_cores(), usable_cores())
            count = min(workers or max(min(cores, int(distributed.system.MEMORY_LIMIT / WORKER_BYTES)), 1), scenes)
            share = max(cores // count, 1)
            stack.enter_context(dask.config.set(LOCAL))
            cluster = distributed.LocalCluster(
                n_workers=count,
                threads_per_worker=share,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",  # with None, its web server still listens, and on every interface
                scheduler_kwargs={"dashboard": False},
                memory_limit=None,
                silence_logs=logging.CRITICAL,
                preload=QUIET,
                local_directory=stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
                env={"POLARS_MAX_THREADS": str(share)},
            )
            address = stack.enter_context(cluster)
            stack.callback(_end_workers, cluster)
        try:
            yield stack.enter_context(distributed.Client(address, set_as_default=False))
        except (OSError, ValueError) as error:
            if not scheduler:
                raise
            raise SarshipError(f"Cannot work with the Dask scheduler at {scheduler}: {error}") from error


def _end_workers(cluster: distributed.LocalCluster) -> None:
    """They hold nothing, and a polite end would wait for the scenes that they are in the middle of."""
    for nanny in cluster.workers.values():
        nanny.auto_restart = False
        nanny.status = distributed.core.Status.closing_gracefully
        if nanny.process and nanny.process.process:
            nanny.process.process.kill()


def search(job: Job) -> bytes:
    """Run on a worker. Returns the scene's result file."""
    with _loading:
        settings = json.dumps([job.options, job.provenance["model"], job.provenance["files"]], default=str)
        detector, room = _detector(settings, distributed.get_worker().state.nthreads)
    with room:
        began, started = datetime.now(UTC), time.perf_counter()
        ships = detector.detect(job.source, name=job.name, **job.stated)
    timings = {"started": began.isoformat(timespec="seconds"), "seconds": round(time.perf_counter() - started, 3)}
    return encode(ships, job.provenance, timings | {"threads": detector.threads, "engine": detector.finder.runs_on})


@lru_cache(maxsize=1)
def _detector(settings: str, threads: int) -> tuple[Detector, Semaphore]:
    cv2.setNumThreads(1)
    return Detector(**json.loads(settings)[0], threads=threads), Semaphore(SCENES_AT_ONCE)
