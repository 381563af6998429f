"""`schedviz run`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from schedviz.cli.common import (
    Files,
    Output,
    OutputOption,
    PluginOption,
    SeedOption,
    print_json,
    run_options,
)


def command(
    files: Files,
    output: OutputOption = Output.TEXT,
    scores: Annotated[
        bool, typer.Option("--scores", help="Add every node's scores to the JSON report.")
    ] = False,
    seed: SeedOption = None,
    plugins: PluginOption = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Turn the equivalence cache off.")
    ] = False,
) -> None:
    """Run a scenario or a dump, and report where each pod ends up."""
    from core.engine.explain.report import ReportBuilder
    from core.engine.scenario.load import load_paths
    from core.engine.simulation.run import Simulation

    # What a user's plugin prints must not end up in the report.
    with redirect_stdout(sys.stderr):
        simulation = Simulation(load_paths(files), run_options(seed, plugins, cache=not no_cache))
        builder = ReportBuilder(simulation.recorder.vocabulary, scores=scores)
        for records in simulation.batches():
            builder.add(records)
    print_json(builder.report(simulation.outcome()))
