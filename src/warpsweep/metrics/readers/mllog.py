"""MLPerf Training's logs: `:::MLLOG {json}` lines, or `:::MLL seconds key: {json}` in version 0.6."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from warpsweep.sdk.reader import NUMBER, Reader, Reading, Text, duration, lines_of, quoted

TIME_TO_TRAIN = "time_to_train_s"
_MARK = ":::MLL"
MARKS = (_MARK,)
_KEYS = ("run_start", "run_stop", "loadgen_version")
_PREFIX = re.compile(rf"OG\s+| ({NUMBER}) (\w+): ")


class _Event(BaseModel):
    key: str
    time_ms: float = Field(ge=0, lt=1e18)
    metadata: dict[str, Any] | None = None


def read_mllog(text: Text) -> Reading:
    """Of several runs, the last counts. Where each rank logs a run's start and stop, the first of each does."""
    start, stop, status = None, None, None
    try:
        for event in _events(text):
            if event.key == "loadgen_version":
                return Reading("failed", "This is LoadGen's detailed log. The result is in mlperf_log_summary.txt.")
            if event.key == "run_start" and (start is None or stop):
                start, stop, status = event, None, None
            elif event.key == "run_stop":
                stop = stop or event
                if status in (None, "success"):  # One rank that gives up is enough.
                    status = (event.metadata or {}).get("status", status)
    except ValueError as error:
        return Reading("failed", str(error))
    return _judge(start, stop, status)


def _judge(start: _Event | None, stop: _Event | None, status: object) -> Reading:
    if status not in (None, "success"):
        return Reading("invalid", f"The training run ended as {quoted(str(status))}.")
    if start is None or stop is None:
        missing = "run_start" if start is None else "run_stop"
        return Reading("failed", f"The log has no {missing}: the run did not finish, or the log is cut short.")
    if stop.time_ms <= start.time_ms:
        return Reading("failed", "The log's run_stop is not later than its run_start.")
    notes = [] if status else ["Its run_stop does not say whether the run reached its target."]
    return Reading("ok", measurements=[duration(TIME_TO_TRAIN, (stop.time_ms - start.time_ms) / 1000)], notes=notes)


def _events(text: Text) -> Iterator[_Event]:
    for number, line in enumerate(lines_of(text), 1):
        # Ranks that share an output may share a line.
        for entry in line.split(_MARK)[1:]:
            if not (prefix := _PREFIX.match(entry)) or not any(
                f'"{key}"' in entry or key == prefix[2] for key in _KEYS
            ):
                continue
            try:
                fields, _ = json.JSONDecoder().raw_decode(entry, prefix.end())
                if prefix[1]:
                    fields = {**fields, "key": prefix[2], "time_ms": round(float(prefix[1]) * 1000)}
                event = _Event.model_validate(fields)
            except (ValueError, TypeError, RecursionError):
                raise ValueError(f"The event on line {number:,} is cut short or damaged: {quoted(entry)}.") from None
            yield event


READER = Reader(read_mllog, MARKS, labels={"time_to_train_s": "time to train"})
