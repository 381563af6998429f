from core.tasks import runs as runs
