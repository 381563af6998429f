from django.urls import include, path
from django.views.generic import TemplateView

urlpatterns = [
    path("", TemplateView.as_view(template_name="base.html"), name="home"),
    path("", include("core.views.story_urls")),
    path("", include("core.views.whatif_urls")),
]
