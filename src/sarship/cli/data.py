from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import AsJson, library_log, numbers, print_fields, print_json, progress_bar, say

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check and convert labelled data sets.")
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Images with VOC, COCO or YOLO labels.")]


@app.command()
def check(
    folder: Folder,
    as_json: AsJson = False,
    plots: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the sizes and anchors.")] = None,
) -> None:
    """Report sizes, anchors, repairs, duplicates, overlap between lists, and boxes that sit off their ships."""
    from sarship.datasets.audit import audit
    from sarship.datasets.loading import open_dataset

    dataset = open_dataset(folder)
    if plots:
        from sarship.datasets.plots import save_size_plots

        save_size_plots(dataset, plots)
        say(f"Wrote {plots}.")
    with progress_bar("Checking") as progress:
        report = audit(dataset, progress)
    if as_json:
        print_json(report)
        return
    listed = ("repairs", "duplicates", "duplicates_across_lists", "overlaps_across_lists", "findings")
    print_fields({name: value for name, value in report.items() if name not in listed})
    for name in filter(report.get, listed):
        print(f"\n{name.replace('_', ' ')}")
        for line in report[name]:
            print(f"  {line if isinstance(line, str) else ' and '.join(line)}")


@app.command()
def convert(
    folder: Folder,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="A new folder.")],
    to: Annotated[str, typer.Option(metavar="voc|coco|yolo", help="The form to write.")] = "coco",
    shift: Annotated[str, typer.Option(metavar="X,Y", help="Move every box right and down, in pixels.")] = "0,0",
    scale: Annotated[float, typer.Option(metavar="X", help="Shrink the images and boxes.")] = 1.0,
) -> None:
    """Write a data set in another form, repaired and in true pixels."""
    from sarship.datasets import convert as converting
    from sarship.datasets.loading import open_dataset

    x, y = numbers(shift, "--shift", "X,Y")
    with library_log(), progress_bar("Converting") as progress:
        converting.convert(open_dataset(folder), out, to, shift_px=(x, y), scale=scale, progress=progress)
    say(f"Wrote {out}.")
