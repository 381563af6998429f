"""`schedviz export`: one stored run as one file."""

from pathlib import Path
from typing import Annotated

import typer

from core.engine.errors import InputError
from schedviz.cli import files
from schedviz.startup import fail, open_database


def command(
    run_id: Annotated[int, typer.Argument(metavar="RUN", help="The number in the run's address.")],
    file: Annotated[Path, typer.Argument(help="Where to write it; - is standard output.")],
) -> None:
    """Write a stored run, with its scrubbed input, to a file that `schedviz import` reads."""
    open_database()

    from core.models import Run
    from core.services.archive import export_run

    run = Run.objects.filter(pk=run_id).first()
    if run is None:
        fail(f"there is no run {run_id}")
    try:
        files.write(file, export_run(run))
    except InputError as error:
        fail(str(error))
