"""The site's own MLPerf benchmark: an inference harness that uses LoadGen, or a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from warpsweep import sdk
from warpsweep.metrics.readers.mlperf import READER
from warpsweep.sdk import InputError, suggest, templates
from warpsweep.workloads import site_params

AUTO, TRAINING = "auto", "Training"
SCENARIO, USER_CONF = "scenario", "user_conf"
HEADLINES = {
    "Offline": "samples_per_s",
    "Server": "samples_per_s",
    "SingleStream": "latency_p90_s",
    "MultiStream": "latency_p99_s",
    TRAINING: "time_to_train_s",
}
_PLACEHOLDERS = (templates.PYTHON, templates.RUN_DIR, SCENARIO, USER_CONF)


def _placeholders_in(command: str) -> list[str]:
    return [name for word in templates.split(command) for name in templates.names(word)]


def _is_a_command(command: str) -> None:
    try:
        unknown = [name for name in _placeholders_in(command) if name not in _PLACEHOLDERS]
    except ValueError as error:
        raise ValueError(str(error).replace("Use 'shell:'", "Put it in a script").rstrip(".")) from None
    if unknown:
        known = suggest(unknown[0], _PLACEHOLDERS)
        raise ValueError(f"there is no {{{unknown[0]}}} here. {known} Pass other values as env. axes")


@dataclass(frozen=True)
class Params:
    command: str = sdk.param("", check=_is_a_command)
    scenario: Literal["auto", "Offline", "Server", "SingleStream", "MultiStream", "Training"] = "auto"
    target_qps: float | None = sdk.param(None, gt=0, le=1e9)
    min_queries: int | None = sdk.param(None, ge=1, le=10**12)
    duration: str = sdk.param("", check=lambda duration: duration and site_params.seconds_in(duration))
    visible_gpus: site_params.VisibleGpus = "node"


def _main_metric(points: Sequence[sdk.Values]) -> str:
    """None is named for `auto`: a run reports its headline first, and the first metric is then the main one."""
    headlines = {HEADLINES.get(str(params["scenario"]), "") for params in points}
    return headlines.pop() if len(headlines) == 1 else ""


def _input_files(params: sdk.Values) -> list[str]:
    if not params["command"]:
        raise InputError("mlperf needs the parameter 'command': what starts the site's benchmark.")
    if params["scenario"] == AUTO and SCENARIO in _placeholders_in(str(params["command"])):
        raise InputError("the command names {scenario}, so set the parameter 'scenario'.")
    return []


def _programs(params: sdk.Values) -> list[str]:
    first, *rest = templates.split(str(params["command"]))
    return [first, *(word if "/" in word else f"./{word}" for word in rest if word.endswith((".py", ".sh")))]


def _ignored(params: sdk.Values) -> list[str]:
    meaningless = {
        TRAINING: ["target_qps", "min_queries", "duration"],
        **{scenario: ["target_qps"] for scenario in ("SingleStream", "MultiStream")},
    }
    return site_params.ignored(params) + meaningless.get(str(params["scenario"]), [])


_LABELS = {
    **READER.labels,
    **site_params.LABELS,
    "command": "command",
    "scenario": "scenario",
    "target_qps": "target load",
    "min_queries": "least query count",
}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=_main_metric,
    input_files=_input_files,
    programs=_programs,
    ignored=_ignored,
    takes_ranks=True,
    starts_container=True,
    has_check_run=False,
    duration_param="duration",
    labels=_LABELS,
)
