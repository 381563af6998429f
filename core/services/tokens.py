"""API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from core.models.accounts import ApiToken

_PREFIX = "schedviz_"  # lets secret scanners recognise a leaked token
_USE_PRECISION = timedelta(minutes=1)


def _digest(secret: str) -> str:
    """256 random bits cannot be guessed, so unlike a password they need no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(user: User, name: str) -> str:
    """Return the secret, which cannot be had again."""
    secret = _PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(user=user, name=name, digest=_digest(secret), ending=secret[-4:])
    return secret


def user_with_token(secret: str) -> User | None:
    tokens = ApiToken.objects.filter(digest=_digest(secret))
    token = tokens.filter(user__is_active=True).select_related("user").first()
    if token is None:
        return None
    now = timezone.now()
    if token.used_at is None or now - token.used_at > _USE_PRECISION:
        tokens.update(used_at=now)
    return token.user
