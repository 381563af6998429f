"""An admin's page for adding people, resetting their passwords and shutting them out."""

from typing import Any

from django import forms
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from core.services.accounts import reset_password
from core.views.accounts.account import signed_in_user


class MemberForm(forms.ModelForm):  # type: ignore[type-arg]  # generic only in the stubs
    class Meta:
        model = User
        fields = ["username", "is_superuser"]
        field_classes = {"username": UsernameField}
        help_texts = {"username": ""}


def _admin(request: HttpRequest) -> User:
    user = signed_in_user(request)
    if not user.is_superuser:
        raise PermissionDenied("Only an admin can manage accounts.")
    return user


def _other_member(request: HttpRequest, user_id: int) -> User:
    """Never the admin themselves, so that the team cannot be left without one."""
    return get_object_or_404(User.objects.exclude(pk=_admin(request).pk), pk=user_id)


def _render(request: HttpRequest, **changes: Any) -> HttpResponse:
    context = {"members": User.objects.order_by("username"), "form": MemberForm(), **changes}
    return render(request, "accounts/team.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def team_page(request: HttpRequest) -> HttpResponse:
    _admin(request)
    if request.method != "POST":
        return _render(request)
    form = MemberForm(request.POST)
    if not form.is_valid():
        return _render(request, form=form)
    member = form.save(commit=False)
    return _render(request, changed=member, password=reset_password(member))


@require_POST
@never_cache
def reset_member_password(request: HttpRequest, user_id: int) -> HttpResponse:
    member = _other_member(request, user_id)
    return _render(request, changed=member, password=reset_password(member))


@require_POST
def set_member_active(request: HttpRequest, user_id: int) -> HttpResponse:
    member = _other_member(request, user_id)
    member.is_active = request.POST.get("active") == "yes"
    member.save(update_fields=["is_active"])
    return redirect("team")
