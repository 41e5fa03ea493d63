from pathlib import Path
from typing import Annotated, Any

import typer

from sarship.cli.terminal import AsJson, Data, Device, Threads, library_log, print_json, print_table, progress_bar, say
from sarship.errors import SarshipError


def evaluate(
    data: Data,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME|FILE", help="A model. Repeat to compare.")] = None,
    results: Annotated[list[Path] | None, typer.Option(metavar="COCO.json", help="Another detector's results.")] = None,
    split: Annotated[
        str | None, typer.Option(metavar="LIST", help="test (default), train, val, all, test_inshore.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", help="For P, R and F1. The model's by default.")
    ] = None,
    as_json: AsJson = False,
    predictions: Annotated[Path | None, typer.Option(metavar="OUT.json", help="Write the COCO results.")] = None,
    curve: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw precision against recall.")] = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw the worst images' true, false and missed boxes.")
    ] = None,
    land: Annotated[str, typer.Option(metavar="auto|none|FILE", help="As for detect.")] = "auto",
    dense: Annotated[bool, typer.Option("--dense", help="As for detect.")] = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Score models on a labelled list, run just as detect runs them."""
    import sarship
    from sarship.datasets.loading import open_dataset
    from sarship.evaluation.pictures import save_pictures
    from sarship.evaluation.scores import FIGURES
    from sarship.outputs.picture import check_picture

    models = model or ([] if results else ["default"])
    if (predictions or pictures) and len(models) + len(results or []) > 1:
        raise SarshipError("--predictions and --pictures are of one model. Give only one.")
    if curve:
        from sarship.evaluation.plots import save_pr_curves

        check_picture(curve, overwrite=True)
    detectors = [
        sarship.Detector(name, threshold=threshold, dense=dense, land=land, device=device, threads=threads)
        for name in models
    ]
    with library_log(), progress_bar("Scoring") as progress:
        dataset = open_dataset(data)
        evaluations = [sarship.evaluate(detector, dataset, split, progress=progress) for detector in detectors]
        evaluations += [
            sarship.evaluate(None, dataset, split, results=path, threshold=threshold) for path in results or []
        ]
    reports = [each.report() for each in evaluations]
    if predictions:
        evaluations[0].save_predictions(predictions)
        say(f"Wrote {predictions}.")
    if pictures:
        say(f"Wrote {len(save_pictures(evaluations[0], pictures))} pictures in {pictures}, worst first.")
    if curve:
        save_pr_curves(evaluations, curve)
        say(f"Wrote {curve}.")
    if as_json:
        print_json(reports if len(reports) > 1 else reports[0])
    else:
        print("{data}, {split}: {images} images, {objects} objects\n".format(**reports[0]))
        print_table(["", *FIGURES.values()], [row for report in reports for row in _rows(report, len(reports) == 1)])


def _rows(report: dict[str, Any], in_full: bool) -> list[list[str]]:
    from sarship.evaluation.scores import FIGURES

    def row(label: str, figures: dict[str, Any]) -> list[str]:
        return [label, *(_percent(figures[key]) if key in figures else "" for key in FIGURES)]

    rows = [
        row(f"{report['model']} (threshold {report['threshold']:g})", report),
        row("  95% interval", report["intervals"]),
    ]
    parts = {place: report[place] for place in ("inshore", "offshore") if place in report} | report["sizes"]
    parts |= report["classes"] if len(report["classes"]) > 1 else {}
    return rows + [row(f"  {name}", figures) for name, figures in parts.items() if in_full]


def _percent(value: float | list[float] | None) -> str:
    return (
        "n/a" if value is None else "-".join(f"{100 * v:.1f}" for v in (value if isinstance(value, list) else [value]))
    )
