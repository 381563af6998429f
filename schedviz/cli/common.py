"""What the commands that run scenarios share."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from core.engine.scheduler.options import RunOptions


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="Dumps, manifests, folders or archives; - is standard input."
    ),
]
OutputOption = Annotated[Output, typer.Option("--output", "-o", help="The form of the report.")]
SeedOption = Annotated[int | None, typer.Option(help="Break ties with this seed instead.")]
PluginOption = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin", metavar="FILE", help="Add the plugins of a Python file, or an installed one."
    ),
]


def run_options(seed: int | None, plugins: list[str] | None, cache: bool = True) -> "RunOptions":
    from core.engine.scheduler.extenders.policy import ANY_ADDRESS
    from core.engine.scheduler.options import RunOptions

    if not plugins:
        return RunOptions(seed, cache, (), ANY_ADDRESS)
    from core.engine.scheduler.sdk.loading import load_plugins

    return RunOptions(seed, cache, load_plugins(plugins), ANY_ADDRESS)


def print_json(value: object) -> None:
    import msgspec

    encoded = msgspec.json.encode(value)
    sys.stdout.buffer.write(msgspec.json.format(encoded) if sys.stdout.isatty() else encoded)
    sys.stdout.buffer.write(b"\n")
