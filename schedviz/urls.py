from django.urls import include, path

from core.views import operations

urlpatterns = [
    path("metrics", operations.metrics, name="metrics"),
    path("api/v1/", include("core.api.urls")),
    path("", include("core.views.accounts.urls")),
    path("", include("core.urls")),
]
