"""Saving matplotlib figures."""

from pathlib import Path

from matplotlib.figure import Figure

from sarship.files import whole_file
from sarship.outputs.picture import check_picture


def save_figure(figure: Figure, path: Path) -> None:
    check_picture(path, overwrite=True)
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=110)
