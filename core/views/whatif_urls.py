from django.urls import path

from core.views.whatif import compare, fixes, sweeps, tab

urlpatterns = [
    path("runs/<int:run_id>/pods/<int:number>/fixes/", fixes.pod_fixes, name="pod_fixes"),
    path("runs/<int:run_id>/pods/<int:number>/try/", fixes.try_it, name="try_fix"),
    path("runs/<int:run_id>/what-if/", tab.whatif, name="run_whatif"),
    path("runs/<int:run_id>/capacity/", tab.capacity, name="run_capacity"),
    path("runs/<int:run_id>/compare/<int:other_id>/", compare.comparison, name="comparison"),
    path("compare/", compare.picker, name="compare"),
    path("sweeps/", sweeps.sweep_list, name="sweeps"),
    path("sweeps/<int:sweep_id>/", sweeps.sweep_page, name="sweep"),
    path("sweeps/<int:sweep_id>/cancel/", sweeps.cancel_sweep, name="sweep_cancel"),
    path("sweeps/<int:sweep_id>/share/", sweeps.share_sweep, name="sweep_share"),
    path("sweeps/<int:sweep_id>/delete/", sweeps.delete_sweep, name="sweep_delete"),
]
