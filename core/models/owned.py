"""Who may see and change what."""

from typing import Self, TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import models
from django.utils import timezone

Viewer = User | AnonymousUser | None
NAME_LENGTH = 200
_Model = TypeVar("_Model", bound=models.Model, covariant=True)


def account_of(viewer: Viewer) -> User | None:
    return viewer if viewer is not None and viewer.is_authenticated else None


def _is_unrestricted(viewer: Viewer) -> bool:
    """Without logins, the one person at the machine has everything."""
    return account_of(viewer) is None and not settings.LOGIN_REQUIRED


class OwnedQuerySet(models.QuerySet[_Model]):
    def visible_to(self, viewer: Viewer) -> Self:
        if account_of(viewer) is None:
            return self.editable_by(viewer)
        return self.filter(shared=True) | self.editable_by(viewer)

    def editable_by(self, viewer: Viewer) -> Self:
        account = account_of(viewer)
        if account is None:
            return self.all() if _is_unrestricted(viewer) else self.none()
        mine = models.Q(owner=account)
        # What was made before logins were needed, or by a removed account, falls to the admins.
        return self.filter(mine | models.Q(owner=None) if account.is_superuser else mine)


class Owned(models.Model):
    """Belongs to its uploader until it is shared, which lets the team read it."""

    name = models.CharField(max_length=NAME_LENGTH)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    shared = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = OwnedQuerySet.as_manager()

    class Meta:
        abstract = True
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def is_editable_by(self, viewer: Viewer) -> bool:
        account = account_of(viewer)
        if account is None:
            return _is_unrestricted(viewer)
        return self.owner_id == account.pk or (self.owner_id is None and account.is_superuser)
