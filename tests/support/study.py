"""A study folder that tests drive as a user would."""

import csv
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

from warpsweep.analysis.dataset import read_outcome
from warpsweep.cli.init import STUDY_SNAKEFILE
from warpsweep.hardware.gpus import read_inventory
from warpsweep.planning.jobs import job_specs
from warpsweep.planning.planner import Options, make_plan
from warpsweep.report.terminal import describe_sweeps
from warpsweep.store.folder import Results
from warpsweep.workflow import BUNDLED

ROOT = Path(__file__).parents[2]


def _flat(record):
    fields = record.model_dump(mode="json")
    metrics = {measurement["metric"]: measurement for measurement in fields.get("measurements", [])}
    return fields | fields.get("process", {}) | fields.get("profile", {}) | {"metrics": metrics}


class Study:
    def __init__(self, folder, scratch):
        self.folder = folder
        self.results = folder / "results"
        self.started = []
        self.prefix = []
        self.user = None
        self._invocations = 0
        folder.mkdir(parents=True, exist_ok=True)
        # Its own TMPDIR gives each test its own machine lock.
        self.environment = os.environ | {"TMPDIR": str(scratch)}
        (folder / "Snakefile").write_text(STUDY_SNAKEFILE)
        (folder / "slurm").symlink_to(BUNDLED / "profiles/slurm")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def configure(self, text):
        self.write("config/config.yaml", text)
        return self

    def plan(self, **options):
        with chdir(self.folder):
            return make_plan(Options(Path("config/config.yaml"), self.results, **options), Results(self.results))

    def next_invocation(self):
        """A job's id seeds the order of its runs, so an id from the clock would make a seeded test vary."""
        self._invocations += 1
        return f"{self._invocations:04}"

    def as_user(self):
        """The words before a command. An ordinary user first gets the files that the test has written as root."""
        if not self.user:
            return self.prefix
        ids = f"{self.user.pw_uid}:{self.user.pw_gid}"
        # It fails for a file that a running job has just removed.
        subprocess.run(["chown", "-Rhf", "--from=root", ids, self.folder.parent], check=False)
        return ["setpriv", f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}", "--clear-groups"]

    def start(self, module, *arguments):
        return self.start_program(sys.executable, "-m", module, *arguments)

    def start_program(self, *words):
        process = subprocess.Popen(
            [*self.as_user(), *map(str, words)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A test runner in the background ignores SIGINT, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.started.append(process)
        return process

    def finish(self, process, exits=0):
        output, _ = process.communicate(timeout=420)
        assert process.returncode == exits, output
        assert "Traceback" not in output, output
        return output

    def warpsweep(self, *arguments, exits=0):
        return self.finish(self.start("warpsweep", *arguments), exits)

    def snakemake(self, *arguments, exits=0):
        return self.finish(self.start("snakemake", *arguments), exits)

    def run(self, *arguments, exits=0):
        return self.snakemake("--cores", "2", *arguments, exits=exits)

    def measure(self, *, exits=0, force=False):
        """As `run`, but only the jobs get a process. That is several times as quick, for tests that are not about Snakemake."""
        from warpsweep.report.build import build_report

        invocation = self.next_invocation()
        with chdir(self.folder), mock.patch.dict(os.environ, self.environment, clear=True):
            # The test's PATH may have a stand-in for nvidia-smi.
            read_inventory.cache_clear()
            plan, results = self.plan(force=force), Results(self.results, writer=invocation)
            results.root.mkdir(exist_ok=True)
            results.save_study(plan.study)
            for spec in job_specs(plan, invocation, is_forced=force):
                for task in spec.tasks:
                    results.open_series(task.series, plan.records[task.series])
                results.job(spec.id).write_spec(spec)
                self.finish(self.start("warpsweep.runner", results.job(spec.id).path))
            build_report(results := Results(self.results))
            outcome = read_outcome(results, results.study(), shows_earlier_series=False)
            output = "\n".join([*plan.warnings, describe_sweeps(outcome.selected)])
        assert bool(outcome.why_not_a_success()) == exits, output
        return output

    def end_all(self):
        for process in self.started:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            process.stdout.close()

    def table(self, name="summary.tsv", **where):
        with (self.results / name).open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        return [row for row in rows if all(row[column] == value for column, value in where.items())]

    def by(self, axis, column="status"):
        return {row[axis]: row[column] for row in self.table() if row["metric"] in ("wall_s", "")}

    def stored(self):
        """Each series with each of its records."""
        results = Results(self.results)
        every = (series for point in results.point_ids() for series in sorted(results.all_series(point)))
        return [(series, record) for series in every for record in results.records(series)]

    def records(self, kind="timed"):
        """As flat dicts."""
        return [_flat(record) for _, record in self.stored() if f"-{kind}-" in record.name]

    def logs(self, point=""):
        """The text of every log of a run, packed or not."""
        results = Results(self.results)
        runs = ((series, run) for series, run in self.stored() if series.startswith(point) and hasattr(run, "process"))
        found = (results.read_log(series, run, copy) for series, run in runs for copy in range(run.process.copies))
        return [log.decode() for log in found if log]

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def report(self):
        return (self.results / "report.html").read_text()
