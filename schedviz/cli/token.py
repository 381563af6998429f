"""`schedviz token`: an API token, from the server's own machine."""

import click

from schedviz.startup import fail, open_database


@click.command(epilog="USERNAME is the account that the token acts as.")
@click.argument("username")
@click.option("--name", default="command line", help="What the token is for.")
def command(username: str, name: str) -> None:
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
