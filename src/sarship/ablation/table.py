"""The table of a study, with a paired bootstrap interval for each difference from the baseline."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.ablation.studies import Study
from sarship.datasets.dataset import PLACES
from sarship.evaluation.evaluate import Evaluation
from sarship.evaluation.scores import FIGURES, RESAMPLES, interval
from sarship.files import write_bytes
from sarship.outputs.tables import inert

COMPARED = ("precision", "recall", "f1", "ap50", "ap")
OTHERS = ("ap75", "ap_small", "ap_medium")


@dataclass(frozen=True)
class Row:
    label: str
    seeds: list[Evaluation]
    parameters: int
    gflops: float

    @classmethod
    def of(cls, label: str, runs: Sequence[tuple[Evaluation, dict[str, Any]]]) -> "Row":
        return cls(label, [evaluation for evaluation, _ in runs], runs[0][1]["parameters"], runs[0][1]["gflops"])

    def resampled(self, figure: str, rng: np.random.Generator) -> NDArray:
        """The mean over seeds in each resample. All rows share a resample's images; each draws its own seeds."""
        values = np.stack([seed.resampled[figure] for seed in self.seeds])
        return np.take_along_axis(values, rng.integers(len(values), size=(len(values), RESAMPLES)), 0).mean(0)


def _mean(evaluations: Sequence[Evaluation | None], figure: str) -> float | None:
    values = [value for each in evaluations if each and (value := each.scores[figure]) is not None]
    return float(np.mean(values)) if values else None


def summarise(rows: Sequence[Row]) -> list[dict[str, Any]]:
    rng, records = np.random.default_rng(0), []
    for row in rows:
        record: dict[str, Any] = {"variant": row.label, "seeds": len(row.seeds)}
        record |= {figure: _mean(row.seeds, figure) for figure in COMPARED + OTHERS}
        for figure in COMPARED:
            bounds = row is not rows[0] and interval(row.resampled(figure, rng) - rows[0].resampled(figure, rng))
            record[f"{figure}_gain_low"], record[f"{figure}_gain_high"] = bounds or (None, None)
        records.append(record | {"parameters": row.parameters, "gflops": row.gflops})
    return records


def summarise_lists(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """AP50 and AP50-95 on each list of a data set that was scored whole."""
    lists = [*rows[0].seeds[0].dataset.splits, *PLACES]
    parts = [{name: [seed.part(name) for seed in row.seeds] for name in lists} for row in rows]
    return [
        {
            "variant": row.label,
            **{name: [_mean(each, "ap50"), _mean(each, "ap")] for name, each in own.items() if each[0]},
        }
        for row, own in zip(rows, parts, strict=True)
    ]


def write_tables(stem: Path, study: Study, steps: int, rows: Sequence[Row], transferred: Sequence[Row] = ()) -> Path:
    records, scored = summarise(rows), rows[0].seeds[0]
    lists = summarise_lists(transferred) if transferred else []
    header = ["", *(FIGURES[figure] for figure in COMPARED + OTHERS), "M parameters", "GFLOPs"]
    lines = [
        f"{study.name} on {scored.dataset.name}, {scored.split}: {steps} steps, mean of {study.seeds} seed(s).",
        "Figures are in percent. In brackets: the 95% interval of the difference from the first row.",
        *_markdown(header, [_cells(record) for record in records]),
    ]
    if lists:
        cells = [
            [label, *(" / ".join(map(_percent, pair)) for pair in pairs)] for label, *pairs in map(dict.values, lists)
        ]
        lines += ["", f"The same weights on {transferred[0].seeds[0].dataset.name}, AP50 / AP50-95:"]
        lines += _markdown(["", *list(lists[0])[1:]], cells)

    table = io.StringIO()
    csv.writer(table).writerows([list(records[0]), *(map(inert, record.values()) for record in records)])
    document = {"study": study.name, "steps": steps, "settings": study.settings, "rows": records, "transfer": lists}
    write_bytes(stem.with_name(f"{stem.name}.csv"), table.getvalue().encode())
    write_bytes(stem.with_name(f"{stem.name}.json"), json.dumps(document, indent=1, default=str).encode())
    write_bytes(markdown := stem.with_name(f"{stem.name}.md"), "\n".join([*lines, ""]).encode())
    return markdown


def _percent(value: float | None) -> str:
    return "n/a" if value is None else f"{100 * value:.1f}"


def _cells(record: dict[str, Any]) -> list[str]:
    def gain(figure: str) -> str:
        low, high = record.get(f"{figure}_gain_low"), record.get(f"{figure}_gain_high")
        return "" if low is None or high is None else f" ({100 * low:+.1f}, {100 * high:+.1f})"

    figures = [_percent(record[figure]) + gain(figure) for figure in COMPARED + OTHERS]
    return [record["variant"], *figures, f"{record['parameters'] / 1e6:.2f}", f"{record['gflops']:.2f}"]


def _markdown(header: list[str], rows: list[list[str]]) -> list[str]:
    escaped = [[cell.replace("|", r"\|").replace("<", "&lt;") for cell in row] for row in rows]
    return ["", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *escaped))]
