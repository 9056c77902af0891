"""nvprobe's `slurm`, `gpu` and `environment`."""

import re

from pydantic import ValidationError

from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.config.schema import Slurm
from warpsweep.execution.slurm.hosts import hosts_in
from warpsweep.nvprobe.keys import Keys
from warpsweep.nvprobe.sweeps import Text
from warpsweep.templates import ENV_PREFIX

# As sbatch reads --time: after days come hours, and otherwise one or two numbers start with minutes.
_TIME_LIMITS = (
    r"(?P<d>\d+)-(?P<h>\d+)(?::(?P<m>\d+)(?::(?P<s>\d+))?)?",
    r"(?P<h>\d+):(?P<m>\d+):(?P<s>\d+)",
    r"(?P<m>\d+)(?::(?P<s>\d+))?",
)


def slurm_options(slurm: Keys) -> dict[str, object]:
    options: dict[str, object] = {key: Text(text) for key in ("partition", "account") if (text := slurm.text(key))}
    if limit := slurm.text("time_limit").strip():
        job_time = _with_units(limit)
        options |= {"job_time": job_time} if _is_allowed("job_time", job_time, slurm, "time_limit") else {}
    if excluded := [Text(hosts) for hosts in slurm.texts("exclude") if hosts and _names_hosts(hosts, slurm)]:
        options["exclude"] = excluded
    if flags := [Text(flag) for flag in slurm.texts("extra_args") if _is_a_flag(flag, slurm)]:
        options["extra"] = flags
    slurm.leave("enabled", "the command decides. `warpsweep run --profile slurm` uses Slurm.")
    slurm.leave("gpus_per_node", "'gpu_index: all' measures each GPU of a node, however many it has.")
    slurm.leave("nodes", "add 'node: all' to a sweep's params to measure each node, or 'nodes' to span several.")
    slurm.leave_the_rest()
    return options


def gpu_types(gpu: Keys) -> list[Text]:
    models = list(dict.fromkeys(Text(model.lower()) for model in gpu.texts("models") if model.strip()))
    if models:
        gpu.remark("models", "these became 'gpu_type'. Where Slurm has other names for them, add slurm.gpu_types.")
    gpu.leave("min_count", "every GPU is measured, and their number is not checked.")
    gpu.leave_the_rest()
    return models


def variables(environment: Keys) -> dict[str, Text]:
    carried = {}
    for name in environment.names:
        try:
            axes.check_name(ENV_PREFIX + name, None)
        except ValueError as error:
            environment.remark(name, str(error))
            continue
        if isinstance(value := environment.take(name), Scalar):
            carried[ENV_PREFIX + name] = Text(value)
        else:
            environment.remark(name, "a variable needs one value.")
    return carried


def _with_units(limit: str) -> str:
    clock = next(filter(None, (re.fullmatch(form, limit, re.ASCII) for form in _TIME_LIMITS)), None)
    if clock is None:
        return limit
    amounts = ((amount.lstrip("0"), unit) for unit, amount in clock.groupdict("").items())
    return "".join(amount + unit for amount, unit in amounts if amount) or "0s"


def _is_allowed(option: str, value: str, slurm: Keys, key: str) -> bool:
    try:
        Slurm.model_validate({option: value})
    except ValidationError as error:
        why = error.errors()[0]["msg"].removeprefix("Value error, ")
        slurm.remark(key, why if why.startswith(f"'{value}'") else f"'{value}': {why}")
        return False
    return True


def _names_hosts(hosts: str, slurm: Keys) -> bool:
    try:
        # With a slash it is a file of names.
        return "/" in hosts or bool(hosts_in(hosts))
    except ValueError as error:
        slurm.remark("exclude", str(error))
        return False


def _is_a_flag(entry: str, slurm: Keys) -> bool:
    if not entry.lstrip().startswith("-"):
        slurm.remark("extra_args", f"'{entry}' is no flag. A flag and its value make one entry.")
        return False
    return _is_allowed("extra", entry, slurm, "extra_args")
