"""How programs, libraries and launchers word a failure."""

import re
from typing import Literal

# fatal: a program rarely goes on after it. compiler: the same, but the first of several counts.
# error: it counts only if the program stopped there. signal and sequel: something else went wrong first, if anything.
Kind = Literal["fatal", "compiler", "error", "signal", "sequel"]


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# In lower case. Only lines with one of these are looked at, which keeps a long log quick.
HINTS = (
    *("error", "exception", "traceback", "fatal", "fail", "abort", "assert", "panic", "terminat", "signal", "kill"),
    *("fault", "memory", "not found", "no such", "cannot", "denied", "undefined", "nccl", "***", "illegal", "free"),
    *("corrupt", "timeout", "mpi_err", "what():", "invalid"),
)
HARMLESS = _any_of(
    r"(?<!NCCL )\bWARN(?:ING)?\b|(?i:\bwarning\b\]?:)|Warning: |\b(?:INFO|DEBUG)\b(?! for)",
    r"^\[?[WI]\d{4} |: [WI] \S+:\d+\]",
    r"(?i:\b(?:continuing|ignored|ignoring|retrying|falling back|non-fatal|no errors?)\b)|cudaSuccess",
    # A measured error, such as a model's.
    r"^[\w ]*(?i:error)\s*[:=]\s*[-+]?[\d.]+(?:e[-+]?\d+)?\s*(?:%|[,;|].*)?$",
)
# Ranks, about another that has gone.
LOST_PEER = _any_of(
    r"Connection (?:closed|reset) by (?:peer|remote)|Broken pipe|ncclRemoteError|remote process exited",
    r"NCCL communicator was aborted|Watchdog caught collective operation timeout",
)
_SEQUEL = _any_of(
    # Launchers and parents, about a process that has failed.
    r"ChildFailedError|SignalException|ProcessRaisedException|ProcessExitedException|CalledProcessError",
    r"BrokenProcessPool|EngineDeadError|Engine core initialization failed|Error building extension",
    r"failed \(exitcode: |Caught \w+ in (?:DataLoader worker|replica)|ExceptionGroup: ",
    r"^(?:srun|slurmstepd)[\w.-]*: error: (?!.*(?:oom.kill|Out Of Memory|execve))",
    r"MPI_ABORT was invoked|called MPI_Abort|BAD TERMINATION OF ONE|^Primary job +terminated",
    r"^(?:mpirun|prterun) detected",
    LOST_PEER.pattern,
    # These follow a line that says more.
    r"device-side assert triggered|^terminate called (?:without|recursively)|^Fatal Python error: Aborted",
    r"PassManager::run failed|^ptxas fatal +: Ptx assembly aborted",
    r"^g?make(?:\[\d+\])?: \*\*\* (?!No rule|No targets)|^ninja: build stopped|ld returned \d+ exit status",
    r"linker command failed|^error: (?:could not compile|aborting due to|command .* failed)",
)
_SIGNAL = _any_of(
    r"\b\d+ (?:Segmentation fault|Killed|Aborted|Bus error|Illegal instruction|Floating point exception)\b",
    r"^(?:Segmentation fault|Killed|Aborted|Bus error|Illegal instruction|Floating point exception)(?: \(core.*)?$",
    r"^Signal: \w|exited on signal \d|Caught signal \d|^Program received signal",
    r"^Fatal Python error: (?:Segm|Bus|Ill|Flo)",
    r"Signal (?!15 )\d+ \(SIG\w+\) received by PID|killed by signal|terminated with signal SIG",
    r"oom.kill event|task \d+: Out Of Memory|Out of memory: Killed process",
)
_COMPILER = _any_of(
    r"^\S+(?::\d+|\(\d+(?:, ?\d+)?\)): (?:fatal |catastrophic )?error\b|^error\[E\d+\]|^loc\(.*\): error: ",
    r"^(?:nvcc|ptxas|nvlink)\b.{0,200}\b(?:fatal|error) *:|undefined reference to|\bld: cannot find|^CMake Error",
)
_FATAL = _any_of(
    r"^terminate called after throwing|^ *what\(\): |terminating (?:due to|with) uncaught exception",
    r"Assertion\b.*\bfailed|\bCheck failed: |\bpanicked at |^panic: |^Exception in thread \"",
    r"error while loading shared libraries|symbol lookup error|version `[\w.]+' not found",
    r"(?i:\b(?:cuda|hip|cublas|cudnn|cufft|cusparse|cusolver|nccl)(?: runtime| driver)? (?:error|failure)\b)",
    r"(?i:\b(?:cuda|hip) out of memory)|\bcudaError[A-Z]|\bCUDA_ERROR_[A-Z]|\bCU[A-Z]+_STATUS_(?!SUCCESS)|^GPUassert: ",
    r"^MPI_ERR_[A-Z]+: |Fatal error in P?MPI_|ERROR: \w+Sanitizer|^Fortran runtime error|^forrtl: severe",
    r"^(?:double free or corruption|free\(\): |malloc\(\): |corrupted (?:size|double))|stack smashing detected",
    r"^memory allocation of \d+ bytes failed|^(?i:fatal(?: error)?):",
)
_ERROR = _any_of(
    r"(?i:(?:^|[:\]] +|\[|\d +(?:- )?)(?:error|fatal|critical)(?:\]|:| -| on proc| in | at |!))|^(?:\S+ +){0,3}ERROR\b",
    r"command not found|: not found$|No such file or directory|Permission denied|cannot open shared object file",
    r"(?i:out of memory|cannot allocate memory)|\bNCCL WARN |\*\*\* No (?:rule|targets)",
)
_KINDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("signal", _SIGNAL),
    ("sequel", _SEQUEL),
    ("compiler", _COMPILER),
    ("fatal", _FATAL),
    ("error", _ERROR),
)


def kind_of(line: str) -> Kind | None:
    return next((kind for kind, pattern in _KINDS if pattern.search(line)), None)
