"""A bash script that runs a point once without warpsweep, for the report to show."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from warpsweep import templates
from warpsweep.masking import mask, mask_value
from warpsweep.model.job import Service, Step, is_torchrun
from warpsweep.runner.context import PointContext
from warpsweep.runner.environment import conda, program_env
from warpsweep.runner.launch.launcher import launcher_for
from warpsweep.runner.launch.rank import LOCAL_RANK, RANK, gpus_of
from warpsweep.store.masked import masked_argv

# Stands on both sides of the name of a variable that the script's shell expands. No config holds it.
_MARK = "\0"
_MPS = "nvidia-cuda-mps-control"
_END_MPS = f"echo quit | {_MPS}"
_MPS_LIMITS = ("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT")
_FREE_PORT = 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'


def _variable(name: str) -> str:
    return f"{_MARK}{name}{_MARK}"


def _quote(word: str) -> str:
    pieces = enumerate(word.split(_MARK))
    return "".join(f'"${piece}"' if place % 2 else shlex.quote(piece) for place, piece in pieces if piece) or "''"


def _join(argv: Sequence[str]) -> str:
    return " ".join(map(_quote, masked_argv(list(argv))))


def _assignments(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={_quote(mask_value(name, value))}" for name, value in variables.items()]


def _export(variables: Mapping[str, str]) -> list[str]:
    return [" ".join(["export", *_assignments(variables)])] if variables else []


def _first_set(names: Sequence[str]) -> str:
    return "".join(f"${{{name}:-" for name in names) + "0" + "}" * len(names)


def script_for(point: PointContext) -> str:
    """`point` is as its observers have left it. In a subshell, so that it can be pasted into a terminal.

    Empty where the MPS daemon has not started, since the point's limits are not known until then.
    """
    if point.task.mps and "CUDA_MPS_LOG_DIRECTORY" not in point.variables:
        return ""
    return "\n".join(["(", *_Script(point).lines(), ")"])


class _Script:
    def __init__(self, point: PointContext) -> None:
        self._point, self._task, self._request = point, point.task, point.job.spec.request
        self._values = point.values | {templates.RUN_DIR: _variable("WARPSWEEP_RUN_DIR")}
        if self._task.service:
            self._values[templates.SERVICE_DIR] = _variable("WARPSWEEP_SERVICE_DIR")
            if templates.SERVICE_PORT not in self._task.program.values.keys() | point.variables.keys():
                self._values[templates.SERVICE_PORT] = _variable("WARPSWEEP_SERVICE_PORT")

    def lines(self) -> Iterator[str]:
        task, variables = self._task, self._variables()
        yield from self._remarks()
        yield f"set -e; cd {_quote(str(Path.cwd()))}; PATH=$PATH:{_quote(str(Path(sys.executable).parent))}"
        yield from self._setup()
        yield (
            "export WARPSWEEP_RUN_DIR=$(mktemp -d) WARPSWEEP_METRICS=/dev/stdout WARPSWEEP_RUN_KIND=timed "
            f"WARPSWEEP_CLIENT=0 WARPSWEEP_CLIENTS={variables.pop('WARPSWEEP_CLIENTS')}"
        )
        limits = {name: variables.pop(name) for name in _MPS_LIMITS if task.mps and name in variables}
        yield from _export(variables)
        if self._point.devices.cpus and not self._request:
            yield f"taskset -pc {','.join(map(str, self._point.devices.cpus))} $BASHPID >/dev/null"
        if task.program.is_workload and task.program.has_preparation:
            yield f"WARPSWEEP_RUN_KIND=prepare {self._command(task.program.step)} >/dev/null"
        if task.mps:
            yield "CUDA_MPS_PIPE_DIRECTORY=$(mktemp -d)"
            yield "export CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY=$CUDA_MPS_PIPE_DIRECTORY"
            yield f"trap '{_END_MPS}' EXIT"
            yield f"{_MPS} -d"
            yield from _export(limits)
        if task.service:
            yield from self._service(task.service)
        yield from self._clients() if task.program.clients > 1 else self._one_copy()

    def _remarks(self) -> Iterator[str]:
        if request := self._request:
            wanted = [f"partition {request.partition}", request.gres, f"{request.cpus} CPUs"]
            wanted += [f"{self._task.hardware.nodes} nodes"] * (self._task.hardware.nodes > 1)
            yield f"# Run this in a Slurm allocation: {', '.join(filter(None, wanted))}."
        if cache := self._task.inputs.cache:
            yield f"# Its files were {cache} in the page cache. This script does not see to that."

    def _setup(self) -> Iterator[str]:
        environment = self._task.environment
        yield from _export(environment.setup_values)
        yield from (mask(line).rstrip("\n") for line in environment.setup)
        if any(re.search(r"\b(cd|pushd)\b", line) for line in environment.setup):
            yield f"cd {_quote(str(Path.cwd()))}"
        if environment.conda:
            tool = conda.find_tool(self._point.variables) or "conda"
            yield f'eval "$({_join([tool, "run", "--prefix", environment.conda.prefix, "bash", "-c", "export -p"])})"'

    def _variables(self) -> dict[str, str]:
        """Those that warpsweep has set, but for what belongs to the job or has a line of its own."""
        point, scratch = self._point, str(self._point.job.scratch)
        inherited = point.job.builder.environment_for(self._task.environment)
        own = {name: value for name, value in point.variables.items() if inherited.get(name) != value}
        if self._task.hardware.cpus:
            own |= {name: point.variables[name] for name in program_env.THREAD_VARIABLES}
        left_out = ["WARPSWEEP_SERVICE_DIR", "WARPSWEEP_SERVICE_PORT"]
        left_out += ["CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_LOG_DIRECTORY"] * bool(self._task.mps)
        left_out += ["CUDA_VISIBLE_DEVICES"] * bool(self._request)
        own = program_env.of_axes(self._task.program.values) | own
        return {
            name: value.replace(scratch, _variable("WARPSWEEP_RUN_DIR"))
            for name, value in own.items()
            if name not in left_out
        }

    def _command(self, step: Step, before: Sequence[str] = ()) -> str:
        argv, values = program_env.launch(step, self._values)
        return " ".join(filter(None, [*["env"] * bool(values), *_assignments(values), _join([*before, *argv])]))

    def _change_folder(self) -> list[str]:
        folder = program_env.working_directory(self._task.program.workdir, self._values)
        return [f"cd {_quote(mask(folder))}"] if folder else []

    def _service(self, service: Service) -> Iterator[str]:
        log, workdir = '"$WARPSWEEP_SERVICE_DIR"/output', self._task.program.workdir or ""
        enter = "".join(
            f"{line}; " for line in self._change_folder() if templates.RUN_DIR not in templates.names(workdir)
        )
        port = _join([sys.executable, "-c", _FREE_PORT])
        yield f"export WARPSWEEP_SERVICE_DIR=$(mktemp -d) WARPSWEEP_SERVICE_PORT=$({port})"
        server = self._command(service.step)
        yield f"({enter}WARPSWEEP_RUN_KIND=service exec setsid {server}) >{log} 2>&1 & server_pid=$!"
        yield f"trap 'set +e; kill -- -$server_pid{f'; {_END_MPS}' * bool(self._task.mps)}' EXIT"
        if service.ready_step:
            is_ready = f"({enter}{self._command(service.ready_step)}) >/dev/null 2>&1"
        else:
            is_ready = f"grep -sqP -e {shlex.quote(mask(service.ready_pattern or ''))} {log}"
        yield f"until {is_ready}; do kill -0 $server_pid || {{ cat {log}; exit 1; }}; sleep 0.1; done"

    def _one_copy(self) -> Iterator[str]:
        program = self._task.program
        yield from self._change_folder()
        if program.before:
            yield self._command(program.before)
        yield self._ranks() if self._task.hardware.ranks else self._command(program.step)

    def _clients(self) -> Iterator[str]:
        yield f"client_pids=; for WARPSWEEP_CLIENT in $(seq 0 {self._task.program.clients - 1}); do ("
        yield 'WARPSWEEP_RUN_DIR+=/client$WARPSWEEP_CLIENT; mkdir "$WARPSWEEP_RUN_DIR"'
        yield from self._one_copy()
        yield ') & client_pids+=" $!"; done'
        yield "for pid in $client_pids; do wait $pid; done"

    def _ranks(self) -> str:
        """Each rank gets what rank.py gives it."""
        task, point = self._task, self._point
        launcher, variables = launcher_for(task, self._request, self._values, point.variables)
        if task.hardware.nodes > 1:
            launcher = [
                re.sub("^--master_addr=.*", f"--master_addr={_variable('HOSTNAME')}", word) for word in launcher
            ]
        is_torch = is_torchrun(task.program.launcher)
        given = [f"WARPSWEEP_RANK={_first_set(['RANK'] if is_torch else RANK)}"]
        if point.devices.gpus:
            places = [str(place if self._request else gpu.index) for place, gpu in enumerate(point.devices.gpus)]
            gpus = places if self._request else point.variables.get("CUDA_VISIBLE_DEVICES", ",".join(places)).split(",")
            given.append(f"WARPSWEEP_NODE_GPUS={','.join(gpus)}")
            if not is_torch:
                count = task.hardware.ranks_per_node
                shares = " ".join(",".join(gpus_of(rank, count, gpus)) for rank in range(count))
                place = _first_set([*LOCAL_RANK, *RANK])
                given.append(f"; shares=({shares}); export CUDA_VISIBLE_DEVICES=${{shares[{place} % {count}]}}")
        each = ["bash", "-c", f'export {" ".join(given)}; exec "$@"', "rank"]
        own = {name: value for name, value in variables.items() if name not in point.variables}
        return " ".join([*_assignments(own), self._command(task.program.step, [*launcher, *each])])
