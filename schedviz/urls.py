from django.urls import include, path

from core.views import operations

urlpatterns = [
    path("metrics", operations.metrics, name="metrics"),
    path("", include("core.views.accounts.urls")),
    path("", include("core.urls")),
]
