"""The commands that export, import, back up, restore and prune, run as an operator runs them."""

import stat

from tests.support.server import Process
from tests.support.traces import EVENTFUL, crowd
from tests.support.waiting import wait_until
from tests.system.site import Site


def succeeds(process, *arguments):
    done = process.run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refuses(process, *arguments):
    done = process.run(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_runs_move_from_sqlite_to_postgres_and_back(start_server, shared_env, tmp_path):
    backup, export = tmp_path / "all.backup", tmp_path / "one.schedviz"
    laptop = Site(start_server("--workers", "1"))
    run = laptop.ended(laptop.submit(EVENTFUL))
    trace = laptop.trace(run["id"])
    succeeds(laptop.server, "backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    restored = succeeds(Process(tmp_path / "admin", [], shared_env), "restore", backup)
    assert restored == "Restored 1 run, 1 cluster and 0 accounts.\n"
    team = Site(start_server("--workers", "1", env=shared_env))
    assert team.run(run["id"]) | {"url": ""} == run | {"url": ""}
    assert team.trace(run["id"]) == trace
    assert "not empty" in refuses(team.server, "restore", backup)
    newer = team.ended(team.submit(crowd(5)))["id"]

    succeeds(team.server, "export", newer, export)
    assert succeeds(laptop.server, "import", export) == "Imported run 2: crowd\n"
    assert laptop.trace(2) == team.trace(newer)
    assert "all.backup: not a run exported" in refuses(laptop.server, "import", backup)


def test_old_runs_go_by_command_and_by_retention(start_server):
    site = Site(start_server("--workers", "1"))
    for text in (crowd(1500), crowd(1), crowd(2)):
        site.ended(site.submit(text))
    site.server.stop()
    database = site.server.data_dir / "schedviz.sqlite3"
    with site.connect() as connection, connection:
        for run_id, days in ((1, 40), (2, 20)):
            then = f"datetime('now', '-{days} days')"
            connection.execute(
                f"UPDATE core_run SET created_at = {then}, finished_at = {then} WHERE id = {run_id}"
            )
    size = database.stat().st_size

    assert "--days" in refuses(site.server, "prune")
    assert succeeds(site.server, "prune", "--days", 30) == "Deleted 1 run and 0 clusters.\n"
    assert database.stat().st_size < size / 2
    site.server.env["SCHEDVIZ_RETENTION_DAYS"] = 10
    site.server.start()
    wait_until(lambda: site.sql("SELECT id FROM core_run") == [(3,)], "retention to apply")
