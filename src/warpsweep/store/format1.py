"""Reads format 1, which has a folder for each series and a JSON file for each run. Its files are never changed."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from warpsweep.model.point import PointRecord
from warpsweep.model.run import Event, Record, Run, StopRecord
from warpsweep.model.study import Study
from warpsweep.store.files import CorruptError, refuse_newer
from warpsweep.store.format1_traits import traits_of

POINT_FILE = "point.json"
_Json = dict[str, Any]
_Read = TypeVar("_Read")


def is_record(file_name: str) -> bool:
    return file_name.endswith(".json") and file_name[0].isdecimal()


def holds_numbers(file_name: str) -> bool:
    return file_name == POINT_FILE or is_record(file_name.removesuffix(".corrupt"))


def read_record(path: Path) -> Record:
    record = _read(path, _record)
    if record.name != path.stem:
        raise CorruptError(f"{path} is damaged: it holds a run of another name.")
    return record


def read_point(path: Path) -> PointRecord:
    return _read(path, PointRecord.model_validate)


def read_study(path: Path) -> Study:
    return _read(path, _study)


def _read(path: Path, convert: Callable[[_Json], _Read]) -> _Read:
    raw = path.read_bytes()
    try:
        stored = json.loads(raw)
        if stored.get("format") != 1:
            refuse_newer(path, raw)
        return convert(stored)
    except ValidationError as error:
        raise CorruptError(f"{path} is damaged: {error.errors()[0]['msg']}.") from None
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise CorruptError(f"{path} is damaged: {error}.") from None


def _record(old: _Json) -> Record:
    if old["kind"] == "settled":
        return StopRecord.model_validate({"name": old["name"], **old["settlement"]})
    new = old | {"process": old}
    if old["kind"] == "event":
        return Event.model_validate(new)
    new["is_format_1"] = True
    new["measurements"] = [{"metric": name, **metric} for name, metric in old.get("metrics", {}).items()]
    new["matches"] = {
        pattern: [found if isinstance(found, str) else {"value": found}]
        for pattern, found in old.get("matches", {}).items()
    }
    if old["kind"] in ("nsys", "ncu"):
        new["profile"] = old | {"options": old.get("profiling")}
    for gpu in (old.get("telemetry") or {}).get("gpus", []):
        gpu["time_series"] = gpu.get("course", [])
    return Run.model_validate(new)


def _study(old: _Json) -> Study:
    for sweep in old["sweeps"]:
        sweep["traits"] = traits_of(sweep["program"])
        declared = sweep.get("metrics", {})
        for goal in (point["goal"] for point in sweep["points"]):
            # With cases, format 1 does not say which of them declares a metric that has no pattern.
            patterns = dict.fromkeys(() if "case" in sweep["axes"] else declared) | dict(goal.get("patterns", []))
            goal["metrics"] = [
                {"name": name, "pattern": pattern, "unit": declared.get(name, {}).get("unit", "")}
                for name, pattern in patterns.items()
            ]
    return Study.model_validate(old | {"configs": {"": old["config_text"]}})
