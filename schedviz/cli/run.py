"""`schedviz run`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from schedviz.cli.common import (
    Files,
    Output,
    OutputOption,
    PluginOption,
    SeedOption,
    print_json,
    run_options,
    working,
)

if TYPE_CHECKING:
    from core.engine.simulation.run import Simulation
    from core.engine.trace.records import AnyRecord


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
    from core.engine.scenario.load import load_paths
    from core.engine.simulation.run import Simulation

    with working():
        simulation = Simulation(load_paths(files), run_options(seed, plugins, cache=not no_cache))
    if output is Output.JSON:
        _print_report(simulation, scores)
    else:
        _print_summary(simulation)


def _print_report(simulation: "Simulation", scores: bool) -> None:
    from core.engine.explain.report import ReportBuilder

    builder = ReportBuilder(simulation.recorder.vocabulary, scores=scores)
    _play(simulation, builder.add)
    if builder.notices:
        from schedviz.cli.terminal import warn

        warn(builder.notices)
    print_json(builder.report(simulation.outcome()))


def _print_summary(simulation: "Simulation") -> None:
    from core.engine.explain.standings import Standings
    from schedviz.cli.run_summary import print_summary

    standings = Standings(simulation.recorder.vocabulary)
    _play(simulation, standings.add)
    print_summary(simulation.scenario, standings, simulation.outcome())


def _play(simulation: "Simulation", take: "Callable[[list[AnyRecord]], None]") -> None:
    with working() as progress:
        for records in simulation.batches():
            take(records)
            progress(f"Scheduling: {simulation.scheduler.attempts:,} attempts")
