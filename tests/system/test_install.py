"""The built wheel, installed away from the checkout."""

import shutil
import site
import subprocess
import sys
import tarfile
import venv

from tests.support.api import TAINT_LIFTED, submit, wait_for_run
from tests.support.server import ROOT, environment


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, env=environment({}), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(folder):
    """By way of the source archive, so that a file missing from either is noticed."""
    build = [sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"]
    run(*build, "sdist", cwd=ROOT)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    run(*build, "wheel", cwd=next((folder / "source").iterdir()))
    shutil.rmtree(folder / "source")
    return next(folder.glob("*.whl"))


def test_the_wheel_serves_pages_assets_and_runs(tmp_path, start_server):
    home = tmp_path / "venv"
    venv.create(home, with_pip=True, symlinks=True)
    run(home / "bin/pip", "install", "--no-index", "--no-deps", build_wheel(tmp_path), cwd=tmp_path)
    # The dependencies are borrowed, since tests fetch nothing. The checkout does not come along:
    # a folder named in a .pth file is not searched for more of them.
    packages = next(home.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    located = run(home / "bin/python", "-c", "import core; print(core.__file__)", cwd=tmp_path)
    assert located.startswith(str(packages))

    (tmp_path / "scenario.yaml").write_text(TAINT_LIFTED)
    assert "huge" in run(home / "bin/kubectl-schedviz", "run", "scenario.yaml", cwd=tmp_path)

    server = start_server(program=[home / "bin/schedviz"])
    run_id = submit(server.http)
    page = wait_for_run(server.http, run_id)["url"]
    for path in ("/", page, "/static/vendor/htmx/htmx.min.js", "/api/v1/docs"):
        assert server.http.get(path).status_code == 200, path
