from django.urls import path

from core.consumers import RunConsumer
from core.views.whatif.sweep_socket import SweepConsumer

websocket_urlpatterns = [
    path("ws/runs/<int:run_id>/", RunConsumer.as_asgi()),
    path("ws/sweeps/<int:sweep_id>/", SweepConsumer.as_asgi()),
]
