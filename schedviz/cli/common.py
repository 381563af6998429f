"""What the commands that run scenarios share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from core.engine.explain.why.bench import Bench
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


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    """Gives a way to say what is being done, which shows if someone is watching."""
    # What a user's plugin prints must not end up in the report.
    with redirect_stdout(sys.stderr):
        if sys.stderr.isatty():
            from schedviz.cli.terminal import progress

            with progress() as update:
                yield update
        else:
            yield lambda doing: None


def run_to_end(
    files: list[str], seed: int | None, plugins: list[str] | None, progress: Callable[[str], None]
) -> "Bench":
    from core.engine.explain.why.bench import Bench
    from core.engine.scenario.load import load_paths
    from core.engine.simulation.run import Simulation

    scenario, options = load_paths(files), run_options(seed, plugins)
    return Bench(lambda: Simulation(scenario, options), progress)


def print_json(value: object) -> None:
    import msgspec

    encoded = msgspec.json.encode(value)
    sys.stdout.buffer.write(msgspec.json.format(encoded) if sys.stdout.isatty() else encoded)
    sys.stdout.buffer.write(b"\n")
