from typing import Annotated

import typer

from sarship.cli.terminal import AsJson, print_fields, print_json, print_table


def models(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A model's name or file.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or describe one."""
    from sarship.catalogue import describe_model, list_models

    listed = [describe_model(name)] if name else list_models()
    if as_json:
        print_json(listed)
    elif name:
        print_fields(listed[0])
    else:
        rows = (
            [m["name"], f"{m['parameters']:,}", f"{m['gflops']:.1f}", "ready" if m["ready"] else "to train"]
            for m in listed
        )
        print_table(["name", "parameters", "GFLOPs at 640 x 640", "weights"], rows)
