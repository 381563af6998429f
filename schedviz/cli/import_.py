"""`schedviz import`: store a run that was exported."""

from pathlib import Path
from typing import Annotated

import typer

from schedviz.cli import files
from schedviz.startup import fail, open_database


def command(
    file: Annotated[Path, typer.Argument(help="An exported run; - is standard input.")],
    owner: Annotated[
        str,
        typer.Option(help="The user who gets it. With logins, the default is the admins."),
    ] = "",
) -> None:
    """Store a run that `schedviz export` or the dashboard wrote. It is not played again."""
    open_database()

    from django.contrib.auth.models import User

    from core.services.archive import import_run

    user = User.objects.filter(username=owner).first()
    if owner and user is None:
        fail(f"there is no user {owner!r}")
    with files.reading(file) as opened:
        run = import_run(opened, user, file_name=str(file))
    print(f"Imported run {run.pk}: {run.name}")
