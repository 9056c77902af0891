"""The untimed work that a job's points share: `setup`, conda activation, builds, and workloads' inputs."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from warpsweep.masking import remember_values
from warpsweep.metrics.json_lines import Reported, read_reported
from warpsweep.model.commits import Checkout
from warpsweep.model.job import CondaEnvironment, Environment, JobSpec
from warpsweep.provenance.tracking import Tracker
from warpsweep.runner.clock import JobClock, OutOfTimeError
from warpsweep.runner.environment import conda, image_digests, program_env
from warpsweep.runner.environment.builds import Builds
from warpsweep.runner.environment.checkouts import shared_checkout
from warpsweep.runner.errors import EndedError, failed, raise_reported_status
from warpsweep.runner.process.supervisor import Child, Launch, Outcome, Supervisor
from warpsweep.store.files import digest
from warpsweep.store.folder import Results

_LIMIT_S = 3600.0


class Builder:
    def __init__(
        self,
        results: Results,
        spec: JobSpec,
        tracker: Tracker,
        supervisor: Supervisor,
        clock: JobClock,
        scratch: Path,
        base: dict[str, str],
    ) -> None:
        self._results = results
        self._spec = spec
        self._tracker = tracker
        self.supervisor = supervisor
        self._clock = clock
        self._scratch = scratch
        self.base = base
        self._environments: dict[str, dict[str, str]] = {}
        self.builds = Builds(spec, results.builds, tracker, self._run)
        self._failures: dict[str, EndedError] = {}
        self._fetched: set[str] = set()

    def environment_for(self, wanted: Environment) -> dict[str, str]:
        key = digest([wanted.setup, wanted.setup_values, wanted.conda.key if wanted.conda else None])
        if key in self._failures:
            raise self._failures[key]
        if key not in self._environments:
            try:
                with self._clock.spending("setup"):
                    self._environments[key] = self._make_environment(wanted, key)
            except EndedError as error:
                self._failures[key] = error
                raise
        return self._environments[key]

    @property
    def workload_folders(self) -> dict[str, str]:
        """One that lasts, and one on the node that ends with the job."""
        return {
            "WARPSWEEP_CACHE_DIR": str(self._results.prepared),
            "WARPSWEEP_SCRATCH_DIR": str(self._scratch / "work"),
        }

    def prepare_workload(
        self, argv: Sequence[str], variables: Mapping[str, str], timeout_s: float, popen: Callable[..., Child]
    ) -> Reported:
        """Lets a built-in workload make its inputs. It names the files that its runs will read, and its references."""
        reported_file, log = self._scratch / "prepare.jsonl", self._scratch / "prepare.log"
        for file in (reported_file, log):
            file.unlink(missing_ok=True)
        own = {"WARPSWEEP_RUN_KIND": "prepare", "WARPSWEEP_METRICS": str(reported_file)}
        try:
            launch = Launch(argv, {**variables, **own}, log, popen=popen)
            self._run("Preparing the workload", launch, max(_LIMIT_S, timeout_s))
        except EndedError:
            raise_reported_status(read_reported(reported_file), log)
            raise
        reported = read_reported(reported_file)
        raise_reported_status(reported, log)
        return reported

    def source_dir(self, checkout: Checkout, variables: Mapping[str, str]) -> Path:
        return shared_checkout(checkout, self._results.checkouts, variables, self._run)

    def fetch_image(self, address: str, command: Sequence[str], variables: Mapping[str, str]) -> None:
        """Starts a container once, so that no timed run includes the download of its image."""
        if address in self._fetched:
            return
        log = self._scratch / "fetch.log"
        log.unlink(missing_ok=True)
        outcome = self._supervise(Launch([*command, *image_digests.PRINT_IMAGE_PATH], variables, log), _LIMIT_S)
        # An image may lack a shell. Any other failure comes again in the run, which reports it.
        if outcome.timed_out:
            raise failed(f"Fetching {address} {outcome.failure}.", log)
        output = log.read_text(errors="replace") if log.exists() else ""
        image_digests.refuse_changed_image(self._results.images, address, output, self._spec)
        self._fetched.add(address)

    def _run(self, what: str, launch: Launch, timeout_s: float = _LIMIT_S) -> None:
        if failure := self._supervise(launch, timeout_s).failure:
            raise failed(f"{what} {failure}.", launch.log)

    def _supervise(self, launch: Launch, timeout_s: float) -> Outcome:
        limit_s = min(timeout_s, self._clock.left_s)
        outcome = self.supervisor.run_together([launch], limit_s)
        if outcome.timed_out and limit_s < timeout_s and not self._clock.is_fresh:
            raise OutOfTimeError
        return outcome

    def _make_environment(self, wanted: Environment, key: str) -> dict[str, str]:
        variables = self.base | wanted.setup_values
        if wanted.setup:
            with self._tracker.scanning_setup(wanted, variables):
                variables = self._capture(
                    "'setup'", lambda then: program_env.after_setup(wanted.setup, then), variables, key
                )
        if wanted.conda:
            argv = self._in_conda(wanted.conda, variables)
            variables = self._capture("Activating the conda environment", lambda then: [*argv, *then], variables, key)
        return variables

    def _capture(
        self, what: str, around: Callable[[list[str]], list[str]], variables: Mapping[str, str], key: str
    ) -> dict[str, str]:
        # On the node's own disk and private, since an environment holds tokens.
        dump, log = self._scratch / f"{key}.json", self._scratch / f"{key}.log"
        self._run(what, Launch(around(program_env.dumping(dump)), variables, log))
        if not dump.exists():
            raise failed(f"{what} left its shell early, with 'exit' or 'exec'.", log)
        captured: dict[str, str] = json.loads(dump.read_text())
        dump.unlink()
        remember_values(captured)
        return captured

    def _in_conda(self, wanted: CondaEnvironment, variables: Mapping[str, str]) -> list[str]:
        prefix, tool = Path(wanted.prefix), conda.find_tool(variables)
        if not conda.ready_file(prefix).exists():
            raise failed(f"The conda environment {wanted.file} could not be created.", conda.log_file(prefix))
        if tool is None:
            raise failed(f"{conda.NO_TOOL} Load one in 'setup'.")
        return [tool, "run", "--prefix", str(prefix)]
