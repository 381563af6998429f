from importlib import import_module

from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "schedviz"

    def ready(self) -> None:
        # Not in __init__.py, as is usual: `schedviz run` must start without Celery.
        import_module("schedviz.celery")
