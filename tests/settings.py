"""The product's settings, kept away from the developer's own data and servers."""

import atexit
import os
import shutil
import tempfile

for _name in list(os.environ):
    if _name.startswith("SCHEDVIZ_") or _name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[_name]

_data = os.environ["SCHEDVIZ_DATA_DIR"] = tempfile.mkdtemp(prefix="schedviz-test-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)

# Set by `python -m tests.on_postgres`.
ON_POSTGRES = "TEST_DATABASE_URL" in os.environ
if ON_POSTGRES:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]
    os.environ["REDIS_URL"] = os.environ["TEST_REDIS_URL"]

from schedviz.settings import *  # noqa: E402, F403
from schedviz.settings import DATABASES  # noqa: E402

if not ON_POSTGRES:
    # A file, as in production: an in-memory database has neither WAL nor the same locking.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data}/test.sqlite3"}

# Tests in this process run tasks inline. Those that need a worker start a real server.
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
