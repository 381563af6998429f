"""An installed plugin that stops a run at a known pod, in the way that its arguments say."""

import os
import time
from contextlib import suppress
from pathlib import Path

from schedviz.sdk import Plugin


class Saboteur(Plugin):
    def pre_filter(self, pod, state):
        if self.args["how"] == "crawl":
            time.sleep(0.2)
        elif pod.name == self.args["pod"]:
            getattr(self, self.args["how"])()

    def hold(self):
        """Wait while the gate file exists, and say so in a file that is named for the process."""
        gate = Path(self.args["gate"])
        sign = gate.with_name(f"held-{os.getpid()}")
        sign.touch()
        try:
            while gate.exists():
                time.sleep(0.02)
        finally:
            sign.unlink()

    def hang(self):
        time.sleep(3600)

    def resist(self):
        while True:
            with suppress(BaseException):
                time.sleep(3600)

    def hoard(self):
        self.kept = b"x" * 400 * 2**20
        time.sleep(3600)
