from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import AsJson, print_fields, print_json


def score(
    ships: Annotated[Path, typer.Argument(metavar="SHIPS.csv", help="From `sarship detect`, or in xView3's form.")],
    labels: Annotated[Path, typer.Option(metavar="LABELS.csv", help="Points in xView3's form.")],
    pixel_size: Annotated[float, typer.Option(metavar="M", help="Of the scenes, in metres.")] = 10.0,
    as_json: AsJson = False,
) -> None:
    """Score ships against labelled points, as xView3 does."""
    from sarship.evaluation.points import score_points

    scores = score_points(ships, labels, pixel_size_m=pixel_size)
    if as_json:
        print_json(scores)
    else:
        print_fields(
            {n: f"{100 * v:.1f}" if isinstance(v, float) else "n/a" if v is None else v for n, v in scores.items()}
        )
