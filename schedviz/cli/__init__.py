"""The `schedviz` command. Only the subcommand that is asked for is imported."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from core.engine.errors import InputError

_COMMANDS = {
    "Scenarios and dumps": ("run", "why", "check", "compare", "snapshot", "schema"),
    "The server": ("serve", "worker", "token"),
    "Stored runs": ("export", "import", "prune", "backup", "restore"),
}


def main() -> None:
    # The engine does no linear algebra, and starting the library's threads takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and loading make many lasting objects; the default sweeps them far too often.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # nor is a last sweep of any use
    try:
        _application(sys.argv[1] if len(sys.argv) > 1 else "")()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def _application(asked_for: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_options)
    panels = {name: panel for panel, names in _COMMANDS.items() for name in names}
    for name in [asked_for] if asked_for in panels else panels:
        module = import_module(f"{__name__}.{'import_' if name == 'import' else name}")
        app.command(name, rich_help_panel=panels[name])(module.command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        from core.engine.trace.records import KUBERNETES_VERSION

        print(f"schedviz {version('schedviz')}, modelling kube-scheduler v{KUBERNETES_VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A time-travel debugger for the Kubernetes scheduler."""
