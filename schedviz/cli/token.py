"""`schedviz token`: an API token, from the server's own machine."""

from typing import Annotated

import typer

from schedviz.startup import fail, open_database


def command(
    username: Annotated[str, typer.Argument(help="The account that the token acts as.")],
    name: Annotated[str, typer.Option(help="What the token is for.")] = "command line",
) -> None:
    """Make an API token for an account, and print it."""
    open_database()

    from django.contrib.auth.models import User

    from core.services.tokens import create_token

    accounts = User.objects.filter(is_active=True).order_by("username")
    user = accounts.filter(username=username).first()
    if user is None:
        known = ", ".join(account.username for account in accounts)
        hint = f"The accounts are: {known}." if known else "This server has no accounts yet."
        fail(f"no active account is named {username!r}. {hint}")
    print(create_token(user, name[:100]))
