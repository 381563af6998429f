"""Real `schedviz serve` and `schedviz worker` processes."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.waiting import PATIENCE_SECONDS, wait_until

SCHEDVIZ = [sys.executable, "-c", "from schedviz.cli import main; main()"]
ROOT = Path(__file__).resolve().parents[2]


def environment(variables):
    """This process's environment, less the test settings, with `variables` added."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("DJANGO_", "SCHEDVIZ_", "DATABASE_URL", "REDIS_URL"))
    }
    return {**inherited, **{name: str(value) for name, value in variables.items()}}


class Process:
    """A command that runs until it is stopped, with its output in `log`."""

    ready_line = "schedviz worker is"

    def __init__(self, folder, command, env):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.command = command
        self.env = {"SCHEDVIZ_DATA_DIR": self.folder / "data", **env}
        self.data_dir = Path(self.env["SCHEDVIZ_DATA_DIR"])
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *error):
        self.kill()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        with (self.folder / "log").open("a") as output:
            earlier = len(self.log)
            self.process = subprocess.Popen(
                self.command,
                env=environment(self.env),
                cwd=self.folder,
                stdout=output,
                stderr=output,
            )

        def is_ready():
            assert self.process.poll() is None, self.log
            return re.search(self.ready_line, self.log[earlier:])

        self.ready = wait_until(is_ready, f"{self.command} to start")
        return self

    def tree(self):
        """The process and all its descendants, as psutil processes."""
        if not self.process or self.process.poll() is not None:
            return []
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def signal_all(self, number):
        """Signal the whole tree: SIGSTOP and SIGCONT pause and wake it."""
        for process in self.tree():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def stop(self, number=signal.SIGTERM):
        """Stop as an operator would, and return the exit status."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        if self.process:
            self.signal_all(signal.SIGKILL)
            self.process.wait()

    def run(self, *arguments, **options):
        """Run another `schedviz` command on the same data."""
        return subprocess.run(
            [*SCHEDVIZ, *map(str, arguments)],
            env=environment(self.env),
            capture_output=True,
            text=True,
            **options,
        )


class Server(Process):
    """Starting it again after `stop` or `kill` keeps its port and its data."""

    ready_line = r"serving at (http://\S+:(\d+))/"

    def __init__(self, folder, *arguments, env=None, program=SCHEDVIZ):
        super().__init__(folder, [*program, "serve", *arguments, "--port", "0"], env or {})

    def start(self):
        super().start()
        self.url, self.command[-1] = self.ready.groups()
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE_SECONDS, trust_env=False)
        return self
