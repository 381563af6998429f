"""The commands of docs/tasks.md print what that page shows."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support.server import ROOT, SCHEDVIZ

TASKS = re.findall(
    r"```sh\nschedviz (.*)\n```\n\n```text\n([^`]*)```", (ROOT / "docs/tasks.md").read_text()
)


def schedviz(words, folder):
    return subprocess.run(
        [*SCHEDVIZ, *shlex.split(words)], cwd=folder, capture_output=True, text=True
    )


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")


@pytest.mark.parametrize(("task", "status"), list(zip(TASKS, (0, 1, 0), strict=True)))
def test_a_task_goes_as_the_page_says(shop, task, status):
    ran = schedviz(task[0], shop)
    assert ran.returncode == status, ran.stderr
    for line in task[1].splitlines():
        assert " ".join(line.split()) in " ".join(ran.stdout.split())


def test_a_fourth_replica_makes_the_drain_safe(shop):
    scale = "    - {at: 1s, scale: {kind: Deployment, name: cart, namespace: shop, replicas: 4}}\n"
    drain = shop / "drain.yaml"
    drain.write_text(drain.read_text().replace("  steps:\n", f"  steps:\n{scale}"))
    assert schedviz("check cluster.yaml drain.yaml", shop).returncode == 0
