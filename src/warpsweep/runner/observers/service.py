"""Starts a point's service, and waits until it is ready."""

import re
import time
from collections.abc import Mapping

from warpsweep.model.job import Service
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.errors import failed
from warpsweep.runner.process.service_process import ServiceProcess
from warpsweep.text import readable
from warpsweep.units import format_time

_PAUSE_S = 0.05
_NO_SUCH_COMMAND = 127


def wait_until_ready(
    service: Service,
    server: ServiceProcess,
    values: Mapping[str, str],
    variables: Mapping[str, str],
    cwd: str | None,
    bench: JobContext,
) -> None:
    supervisor, clock, probe_log = bench.supervisor, bench.clock, bench.scratch / "ready.log"
    probe_log.unlink(missing_ok=True)
    limit_s = min(service.timeout_s, clock.left_s)
    give_up_at = time.monotonic() + limit_s

    def is_ready() -> bool:
        if service.ready_step is None:
            output = readable(server.log.read_bytes()) if server.log.exists() else ""
            return re.search(service.ready_pattern or "", output, re.MULTILINE) is not None
        words, shell_variables = program_env.launch(service.ready_step, values)
        left_s = max(_PAUSE_S, give_up_at - time.monotonic())
        outcome = supervisor.run(words, {**variables, **shell_variables}, probe_log, left_s, cwd)
        if outcome.exit_code == _NO_SUCH_COMMAND:
            raise failed(f"The service's 'ready' {outcome.failure}.", probe_log)
        return not outcome.failure

    while not (ending := server.ending):
        if is_ready():
            return
        if time.monotonic() > give_up_at:
            if limit_s < service.timeout_s and not clock.is_fresh:
                raise OutOfTimeError
            sign = f"printed no '{service.ready_pattern}'" if service.ready_pattern else "did not pass 'ready'"
            log = probe_log if probe_log.exists() else server.log
            raise failed(f"The service {sign} within {format_time(round(limit_s, 1))}.", log)
        time.sleep(_PAUSE_S)
    raise failed(f"Before it was ready, the service {ending}.", server.log)
