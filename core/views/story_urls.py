from django.urls import include, path

from core.views.stories import attempt, event, findings, pod, profile, swimlane

_within_a_run = [
    path("pods/<int:number>/", pod.pod_page, name="pod"),
    path("pods/<int:number>/panel/", pod.pod_panel, name="pod_panel"),
    path("waits/<int:number>/", pod.wait_page, name="wait"),
    path("attempts/<int:number>/", attempt.attempt_page, name="attempt"),
    path("attempts/<int:number>/panel/", attempt.attempt_panel, name="attempt_panel"),
    path("events/<int:number>/", event.event_page, name="event"),
    path("events/<int:number>/panel/", event.event_panel, name="event_panel"),
    path("swimlanes/", swimlane.swimlane_page, name="run_swimlane"),
    path("findings/", findings.findings_page, name="run_findings"),
    path("profile/", profile.profile_page, name="run_profile"),
    path("cache/", profile.cache_page, name="run_cache"),
]

urlpatterns = [path("runs/<int:run_id>/", include(_within_a_run))]
