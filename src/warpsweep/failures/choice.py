"""Decides which message of a failed run's logs names the cause."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from warpsweep.failures.messages import Message, messages_in
from warpsweep.failures.output import Output
from warpsweep.failures.wordings import LOST_PEER
from warpsweep.model.run import Cause, Status
from warpsweep.text import readable

# Of the clients or ranks of one run.
MOST_LOGS = 64
_EXIT_CODE = re.compile(r"exited with code (\d+)")
# PyTorch goes on for several sentences after it has said that memory ran out.
_ADVICE = re.compile(r"(?<= is free\.) .*")
_ABORT = re.compile(r"signal 6\b|SIGABRT|Aborted")
_TORCHRUN_NOTICE = re.compile(r"failed \(exitcode: |ChildFailedError")
_ROOT_RANK = re.compile(r"^Root Cause \(first observed failure\):\n(?:.*\n){1,4}? +rank +: (\d+)", re.MULTILINE)
# The codes by which a shell says that a signal has ended its command.
_SIGNAL_CODES = frozenset(range(129, 160)) - {134}
# A program that prints more lines than this after a message has gone on.
_LAST_WORDS = {"error": 1, "fatal": 5}
_EXCERPT_LINES, _LONGEST = 12, 500


@dataclass(frozen=True)
class Found:
    cause: Cause | None = None
    # The place of the log that holds it.
    log: int = 0
    # Whether the first log only says that another process went away.
    is_peer_lost: bool = False


def cause_of(status: Status, reason: str, logs: Iterable[bytes]) -> Cause | None:
    return find_cause(status, reason, logs).cause


def find_cause(status: Status, reason: str, logs: Iterable[bytes]) -> Found:
    """`logs` are masked. That of the process that failed first comes first: the others count where it blames them."""
    if status not in ("failed", "timeout", "infeasible"):
        return Found()
    fallback, is_peer_lost, place = None, False, 0
    for place, log in enumerate(logs):
        output = Output(text := readable(log))
        if (message := _choose(output, text, reason)) is None:
            continue
        if message.kind != "sequel":
            return Found(_cause(output, message, reason), place, is_peer_lost)
        is_peer_lost |= place == 0 and bool(LOST_PEER.search(message.text))
        fallback = fallback or _cause(output, message, reason)
    if fallback and is_peer_lost and place and reason.startswith("Rank "):
        said = "Another rank seems to have gone away, and no log says why. This one only lost contact with it:"
        fallback = Cause(line=f"{said} {fallback.line}", excerpt=fallback.excerpt)
    return Found(fallback)


def _cause(output: Output, message: Message, reason: str) -> Cause | None:
    line = _ADVICE.sub("", " ".join(message.text.split()))
    if line in reason or reason in line:
        return None
    around = output.lines[max(0, message.number - _EXCERPT_LINES) : message.number + 3]
    line = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}..."
    return Cause(line=line, excerpt="\n".join(own[:_LONGEST] for own in around).strip("\n"))


def _choose(output: Output, text: str, reason: str) -> Message | None:
    messages = messages_in(output)
    if root := _ROOT_RANK.search(text):
        # torchrun says which rank failed first. What the others have raised since then follows from that.
        own = [message for message in messages if output.split(message.number)[0] == root[1]]
        messages = own if any(message.kind == "fatal" for message in own) else messages
    fatal = [message for message in messages if message.kind in ("fatal", "compiler")]
    signals = [message for message in messages if message.kind == "signal"]
    sequels = [message for message in messages if message.kind == "sequel"]
    ends = sorted(message.number for message in (*signals, *sequels))
    exited = _EXIT_CODE.search(reason)
    code = int(exited[1]) if exited else None
    if fatal and _is_last(output, fatal[-1], ends):
        return _first_of_its_kind(fatal)
    has_ended_itself = code not in _SIGNAL_CODES if exited else bool(_ABORT.search(reason))
    has_ended_itself &= all(_ABORT.search(signal.text) for signal in signals)
    errors = [message for message in messages[-200:] if message.kind == "error" and _is_last(output, message, ends)]
    # A wrapper's "error: training failed" says less than the traceback just before it.
    if errors and has_ended_itself and not (fatal and errors[-1].number - fatal[-1].number < _EXCERPT_LINES * 2):
        return errors[-1]
    # An exception that Python does not catch ends it with code 1.
    if fatal and has_ended_itself and (code == 1 or ends or not fatal[-1].is_traceback):
        return _first_of_its_kind(fatal)
    if errors and has_ended_itself:
        return errors[-1]
    if not (exited or "signal" in reason or "SIGKILL" in reason):
        return None
    # The kernel's or Slurm's word on memory explains a bare "Killed".
    signals.sort(key=lambda signal: not re.search("(?i)oom.kill|out of memory", signal.text))
    if reason.startswith("Rank "):
        # The reason has the rank and how it ended, which is all that torchrun knows.
        sequels = [sequel for sequel in sequels if not _TORCHRUN_NOTICE.search(sequel.text)]
    return next(iter(signals or sequels), None)


def _first_of_its_kind(fatal: Sequence[Message]) -> Message:
    """A compiler's later errors mostly follow from its first. Elsewhere, the program has survived all but the last."""
    if fatal[-1].kind == "compiler":
        return next(message for message in fatal if message.kind == "compiler")
    return fatal[-1]


def _is_last(output: Output, message: Message, ends: Sequence[int]) -> bool:
    """Whether the program said little else before the log ends, or before its launcher or shell reports its end."""
    end = next((number for number in ends if number > message.number), len(output.lines))
    lines = map(output.text, range(message.number + 1, end))
    most = _LAST_WORDS["error" if message.kind == "error" else "fatal"]
    said = (line for line in lines if line[:1].isalnum() and not line.startswith(("frame #", "Traceback (")))
    return next(islice(said, most, None), None) is None
