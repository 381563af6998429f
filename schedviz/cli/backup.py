"""`schedviz backup`: the whole database as one file."""

from pathlib import Path
from typing import Annotated

import typer

from schedviz.cli import files
from schedviz.startup import open_database


def command(
    file: Annotated[Path, typer.Argument(help="Where to write it; - is standard output.")],
) -> None:
    """Write every account, cluster and run to one file. The server may keep running."""
    open_database()

    from core.services.backup import write_backup

    files.write(file, write_backup())
