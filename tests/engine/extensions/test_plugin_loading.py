import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from schedviz.sdk import InputError, run
from tests.support.manifests import create, node, play, pod, timeline

ROOT = Path(__file__).parents[3]
GANG = ROOT / "examples" / "gang"
CLUSTER = node("a", cpu="64"), node("b"), pod("web")
SOURCE = """
from __future__ import annotations
from dataclasses import dataclass
from schedviz.sdk import Plugin, Status

@dataclass
class Choice:
    node: str

class Base(Plugin):
    def wanted(self):
        return Choice(self.args.get("node", "b")).node

class Pin(Base):
    def filter(self, pod, node, state):
        return None if node.name == self.wanted() else Status.unresolvable("pinned")
"""


@pytest.fixture
def plugin_file(tmp_path):
    path = tmp_path / "pinning.py"
    path.write_text(SOURCE)
    return path


@pytest.fixture
def installed(plugin_file, monkeypatch):
    folder = plugin_file.with_name("pinning-1.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text("Name: pinning\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(
        "[schedviz.plugins]\nPinned = pinning:Pin\nLost = pinning:Missing\n"
    )
    monkeypatch.syspath_prepend(folder.parent)
    yield
    sys.modules.pop("pinning", None)


def enabling(name):
    return {"profiles": [{"plugins": {"multiPoint": {"enabled": [{"name": name}]}}}]}


def test_a_files_plugins_join_every_profile_with_that_profiles_arguments(plugin_file):
    other = {"schedulerName": "other", "pluginConfig": [{"name": "Pin", "args": {"node": "a"}}]}
    config = {"profiles": [{"schedulerName": "default-scheduler"}, other]}
    result = play(*CLUSTER, pod("db", schedulerName="other"), config=config, python=[plugin_file])
    assert (result.pod("web").node, result.pod("db").node) == ("b", "a")


@pytest.mark.usefixtures("installed")
def test_an_installed_plugin_runs_only_where_it_is_asked_for():
    assert play(*CLUSTER).pod("web").node == "a"
    assert play(*CLUSTER, config=enabling("Pinned")).pod("web").node == "b"
    assert play(*CLUSTER, python=["Pinned"]).pod("web").node == "b"
    with pytest.raises(InputError, match="pinning:Missing cannot be loaded"):
        play(*CLUSTER, config=enabling("Lost"))
    with pytest.raises(InputError, match=r"does not exist.*Lost.*Pinned"):
        play(*CLUSTER, config=enabling("Unheard"))


def test_a_configuration_cannot_name_a_file(plugin_file):
    with pytest.raises(InputError, match="does not exist"):
        play(*CLUSTER, config=enabling(str(plugin_file)))


@pytest.mark.parametrize(
    ("source", "says"),
    [(None, "no such file"), ("def (", "SyntaxError"), ("x = 1", "defines no subclass")],
)
def test_a_bad_file_is_named(tmp_path, source, says):
    path = tmp_path / "bad.py"
    if source:
        path.write_text(source)
    with pytest.raises(InputError, match=rf"(?s)bad\.py.*{says}"):
        play(*CLUSTER, python=[path])


def test_the_gang_example_from_the_command_line():
    command = ["run", GANG / "scenario.yaml", "--plugin", GANG / "gang.py", "-o", "json"]
    start = [sys.executable, "-c", "from schedviz.cli import main; main()"]
    done = subprocess.run([*start, *command], cwd=ROOT, capture_output=True, check=True)
    assert json.loads(done.stdout)["summary"]["bound"] == 3


def test_a_gang_times_out_together_and_is_bound_together():
    result = run(GANG / "scenario.yaml", plugins=[GANG / "gang.py"])
    attempts = [attempt for each in result.pods.values() for attempt in each.attempts]
    assert any("timeout after waiting 10s at plugin Gang" in each.message for each in attempts)
    assert sorted(each.node for each in result.pods.values()) == ["node-0", "node-1", "node-2"]
    assert all(each.attempts[-1].at > 11 for each in result.pods.values())


def test_a_member_that_gives_up_takes_the_others_with_it():
    labels = {"gang": "g", "gang-size": "3"}
    members = [pod(name, cpu="3", labels=labels) for name in ("p", "q", "r")]
    result = play(
        node("a"), *members, steps=[create("5s", node("b"))], until="30s", python=[GANG / "gang.py"]
    )
    assert result.pod("q").attempts[1].at == 5
    assert result.pod("q").attempts[1].message.endswith("1 p of the same gang gave up.")


def test_a_gang_holds_no_node_until_all_its_pods_exist():
    labels = {"gang": "g", "gang-size": "2"}
    steps = [create("1s", pod("web", labels=labels)), create("5s", pod("late", labels=labels))]
    result = play(node("a"), pod("alone"), steps=steps, python=[GANG / "gang.py"])
    assert "only 1 of the gang's 2 pods exist" in result.pod("web").attempts[0].message
    assert timeline(result) == [(1, "Unschedulable"), (5, "Scheduled")]
    assert result.pod("web").attempts[1].woken_by == "ForceActivate"
    assert [each.node for each in result.pods.values()] == ["a"] * 3


def test_the_guides_plugins_run(tmp_path):
    guide = (ROOT / "docs" / "plugins.md").read_text()
    path = tmp_path / "guide.py"
    path.write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", guide)))
    nodes = node("a", cpu="64"), node("b", cpu="1500m", licence="x"), node("c", licence="x")
    assert play(*nodes, pod("web", labels={"licence": "x"}), python=[path]).pod("web").node == "c"
