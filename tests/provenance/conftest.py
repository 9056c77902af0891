import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.tools import need

from warpsweep.provenance.changes import Checker, Outputs
from warpsweep.provenance.file_use import Command
from warpsweep.provenance.locations import Ignored, Locations
from warpsweep.provenance.mounts import Node
from warpsweep.provenance.recording import Recorder
from warpsweep.provenance.sorting import Subject
from warpsweep.provenance.variables import origin_of
from warpsweep.provenance.watching.access_logs import file_use_in
from warpsweep.provenance.watching.listener import Listener, why_unavailable
from warpsweep.provenance.watching.scan import Scan


class Project:
    """A folder in which shell commands are watched, in one of the two ways."""

    def __init__(self, folder, way):
        self.folder, self.way = folder, way
        path = f"{folder}/bin:{Path(sys.executable).parent}:/usr/bin:/bin"
        self.variables = {"PATH": path, "HOME": str(folder / "home")}
        self.manifests = []

    def write(self, files):
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def shell(self, script, **options):
        subprocess.run(["bash", "-ec", script], cwd=self.folder, env=self.variables, check=True, **options)

    def watch(self, script):
        if self.way == "scan":
            scan = Scan([self._command(script)], self._locations())
            self.shell(script)
            return scan.finish()
        listener = Listener(with_stats="make" in script)
        self.shell(script, preexec_fn=listener.install)
        return file_use_in(listener.finish())

    def record(self, script, node=None, ignore=(), **subject):
        seen, locations = self.watch(script), self._locations()
        node = node or Node(locations.study, "", under_slurm=False)
        recorder = Recorder(origin_of(self.variables, locations, ""), locations, Outputs(self.manifests), node)
        manifests = recorder.record(seen, Subject([self._command(script)], Ignored(ignore, locations), **subject))
        self.manifests += manifests
        return manifests

    def changes(self, ignore=()):
        locations = self._locations()
        checker = Checker(origin_of(self.variables, locations, ""), locations, lambda: Outputs(self.manifests))
        return sorted(
            {change for each in self.manifests for change in checker.changes(each, Ignored(ignore, locations))}
        )

    def _command(self, script):
        return Command(["bash", "-ec", script], self.variables, str(self.folder))

    def _locations(self):
        return Locations(str(self.folder), "results", "config.yaml")


def _project(tmp_path, way):
    need("a seccomp listener", way == "scan" or why_unavailable() is None)
    (folder := Path(os.path.realpath(tmp_path), "my étude")).mkdir()
    return Project(folder, way)


@pytest.fixture(params=["listener", "scan"])
def project(request, tmp_path):
    return _project(tmp_path, request.param)


@pytest.fixture
def listened(tmp_path):
    return _project(tmp_path, "listener")


@pytest.fixture
def scanned(tmp_path):
    return _project(tmp_path, "scan")
