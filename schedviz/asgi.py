"""The ASGI application: Django for HTTP, Channels for WebSockets."""

import os
from importlib import import_module

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import re_path

from core.access.asgi import guard_sockets, limit_bodies, refuse_socket

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedviz.settings")
_http = get_asgi_application()
_routes = import_module("core.routing").websocket_urlpatterns  # it needs the models loaded
_sockets = URLRouter([*_routes, re_path("", refuse_socket)])

application = ProtocolTypeRouter(
    {"http": limit_bodies(_http), "websocket": guard_sockets(_sockets)}
)
