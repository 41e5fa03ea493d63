"""The `sarship` command. Each subcommand imports the library only when it runs, so `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

import sarship
from sarship.cli import ablate, batch, data, demo, detect, evaluate, explain, export, info, models, score, train
from sarship.cli.terminal import BAD_INPUT, say
from sarship.errors import SarshipError

EXTRAS = dict.fromkeys(["torch", "onnx", "matplotlib", "tensorboard", "timm"], "train") | dict.fromkeys(
    ["dask", "distributed"], "batch"
)

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("detect")(detect.detect)
app.command("batch")(batch.batch)
app.command("info")(info.info)
app.command("demo")(demo.demo)
app.command("models")(models.models)
app.command("train")(train.train)
app.command("eval")(evaluate.evaluate)
app.command("score")(score.score)
app.command("ablate")(ablate.ablate)
app.command("explain")(explain.explain)
app.command("export")(export.export)
app.add_typer(data.app, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"sarship {sarship.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find ships in radar (SAR) satellite images."""


def _start_lean(command: list[str]) -> None:
    """In a process of our own. One chip's time is nearly all start-up, and these save a third of it."""
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor need they be searched for any at the end
    if command and command[0] in ("detect", "demo", "batch", "eval"):
        # A search keeps every core busy with its own threads, and these libraries' would spin beside them.
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # the converter, which OpenVINO can do without


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show is no reason to fail
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:
        _start_lean(sys.argv[1:2])
    try:
        app(arguments, prog_name="sarship")
    except SarshipError as error:
        say(f"Error: {error}")
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get(error.name or "")):
            raise
        say(f"Error: this needs {error.name}. Install sarship with its {extra} extra: pip install '.[{extra}]'")
    sys.exit(BAD_INPUT)
