"""`schedviz schema`: the JSON Schema of a scenario file."""

import json

import click


@click.command
def command() -> None:
    """Print the JSON Schema of a scenario file, for completion and checks in an editor."""
    from core.engine.scenario.schema import scenario_schema

    print(json.dumps(scenario_schema(), indent=2))
