"""The ASGI application: Django for HTTP, Channels for WebSockets."""

import os
from importlib import import_module

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedviz.settings")
_http = get_asgi_application()
_sockets = URLRouter(import_module("core.routing").websocket_urlpatterns)

application = ProtocolTypeRouter({"http": _http, "websocket": AuthMiddlewareStack(_sockets)})
