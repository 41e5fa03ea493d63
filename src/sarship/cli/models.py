from typing import Annotated, Any

import typer

from sarship.cli.terminal import AsJson, print_fields, print_json, print_table
from sarship.errors import SarshipError


def models(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A model's name or file.")] = None,
    layers: Annotated[bool, typer.Option("--layers", help="Parameters, GFLOPs and time of each module.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the models, or describe one."""
    from sarship.catalogue import describe_model, list_models

    if layers and name in (None, "cfar"):
        raise SarshipError("--layers needs a network's name, as in `sarship models dsf-net --layers`.")
    listed = [describe_model(name, layers=layers)] if name else list_models()
    if as_json:
        print_json(listed)
    elif layers:
        rows = ([each["module"], each["type"], *_cost(each, 3), f"{each['ms']:.1f}"] for each in listed[0]["layers"])
        print_table(["module", "type", "parameters", "GFLOPs at 640 x 640", "ms"], rows)
    elif name:
        print_fields(listed[0])
    else:
        rows = ([each["name"], *_cost(each, 1), "ready" if each["ready"] else "to train"] for each in listed)
        print_table(["name", "parameters", "GFLOPs at 640 x 640", "weights"], rows)


def _cost(entry: dict[str, Any], decimals: int) -> list[str]:
    return ["", ""] if entry["parameters"] is None else [f"{entry['parameters']:,}", f"{entry['gflops']:.{decimals}f}"]
