from typing import Annotated

import typer

from sarship.cli.terminal import AsJson, Units, print_fields, print_json


def info(
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="An image, a Sentinel-1 product, or a folder of them.")
    ],
    as_json: AsJson = False,
    units: Units = None,
) -> None:
    """Say what sarship takes an input to be: size, units, polarisations and place."""
    from sarship.scenes.inputs import open_scenes

    scenes = [scene.describe() for scene in open_scenes(source, units=units)]
    if as_json:
        print_json(scenes if len(scenes) > 1 else scenes[0])
        return
    for nth, scene in enumerate(scenes):
        print(end="\n" * (nth > 0))
        print_fields(scene)
