"""The record of a run: `log.jsonl`, TensorBoard events and `curves.png`."""

import json
import time
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from sarship.files import write_bytes
from sarship.outputs.figures import save_figure

Row = dict[str, float]


class Log:
    def __init__(self, folder: Path, rows: list[Row]) -> None:
        """`rows` are those of the checkpoint that the run goes on from; whatever came after them is dropped."""
        self.rows, self._folder = rows, folder
        self._events = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._events.parent.mkdir(parents=True, exist_ok=True)
        self._post(file_version="brain.Event:2")
        self._post(step=int(rows[-1]["step"]) + 1 if rows else 0, session_log=SessionLog(status=SessionLog.START))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        values = [{"tag": name, "simple_value": value} for name, value in row.items() if name != "step"]
        self._post(step=int(row["step"]), summary={"value": values})
        write_bytes(self._folder / "log.jsonl", "".join(f"{json.dumps(each)}\n" for each in self.rows).encode())

    def draw(self) -> None:
        figure = Figure(figsize=(10, 4), layout="constrained")
        for axes, prefix in zip(figure.subplots(1, 2), ("loss/", "validation/"), strict=True):
            for name in dict.fromkeys(name for row in self.rows for name in row if name.startswith(prefix)):
                points = [(row["step"], row[name]) for row in self.rows if name in row]
                axes.plot(
                    *zip(*points, strict=True), "o-" if len(points) < 30 else "-", label=name.removeprefix(prefix)
                )
                axes.legend()
            axes.set(xlabel="step", title=prefix.rstrip("/"), yscale="log" if prefix == "loss/" else "linear")
            axes.grid(alpha=0.3, which="both")
        save_figure(figure, self._folder / "curves.png")

    def _post(self, **event: Any) -> None:
        """In this thread: SummaryWriter's own would die with a traceback on a full disk."""
        with self._events.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **event).SerializeToString())
