"""The Celery application."""

import os
import sys
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedviz.settings")

_import_path = sys.path.copy()
app = Celery("schedviz")
sys.path[:] = _import_path  # Celery adds the current folder, which may be someone's downloads
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # requests run in threads of their own, which have no current application


@signals.setup_logging.connect
def keep_django_logging(**kwargs: Any) -> None:
    """Having a receiver stops Celery from replacing the logging that the settings describe."""
