"""Drives a real MMseqs2: its databases while preparing, its server, and one search."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from warpsweep import sdk
from warpsweep.sdk import READY, Evidence, InputError, SkippedError, WrongAnswerError, identity_of, prepared
from warpsweep.workloads.search import BEST_HITS, GENERATED, Params, Side
from warpsweep.workloads.search.jit import JitCaches
from warpsweep.workloads.search.mmseqs import files as mmseqs_files

# What makes the prefilter do the work of the built-in engine.
_AS_BUILTIN = {"--comp-bias-corr": "0", "--min-ungapped-score": "0", "-e": "inf"}
_CLIENT = {"--gpu-server": "1", "--db-load-mode": "2"}
# Without it, a client looks for a missing server for 600 s. Release 16 does not have it.
_WAIT = "--gpu-server-wait-timeout"
_SHARED_WITH_SERVER = ("--max-seqs", "--prefilter-mode")
_PROCESSING = re.compile(r"^Time for processing: (\d+)h (\d+)m (\d+)s (\d+)ms", re.MULTILINE)
_SHARED_MEMORY = Path("/dev/shm")
_NO_CUDA = "without CUDA support"
_THEN_RETRY = "Name one with 'mmseqs' or 'setup', or install it and run with --config retry=all."


@dataclass(frozen=True)
class Sequences:
    """One of MMseqs2's databases."""

    path: Path
    entries: int
    residues: int


def read_log(output: str) -> tuple[float | None, dict[str, str]]:
    """MMseqs2's own timing of its last step, and the settings that it has echoed first."""
    times = [3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000 for h, m, s, ms in _PROCESSING.findall(output)]
    settings = re.findall(r"^(\S.*?) *\t(.*)$", output, re.MULTILINE)
    return times[-1] if times else None, dict(reversed(settings))


def _threads() -> str:
    return os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or str(len(os.sched_getaffinity(0)))


class Mmseqs:
    def __init__(self, params: Params, gpus: int) -> None:
        self._params = params
        self._gpus = gpus
        self._flags = shlex.split(params.mmseqs_flags)
        program = shutil.which(Path(params.mmseqs).expanduser())
        if program is None:
            raise SkippedError(f"The node has no program {params.mmseqs}. {_THEN_RETRY}")
        self._program = str(program)
        for name in [name for name in os.environ if name.startswith("MMSEQS_FORCE_GPU")]:
            del os.environ[name]

    def _call(self, *argv: object, quiet: bool = False) -> str:
        command = [self._program, *map(str, argv)]
        lines = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as process:
            # As it comes, so that a run that hangs has a log.
            for line in process.stdout or ():
                lines.append(line)
                print("" if quiet else line, end="", flush=True)
        output = "".join(lines)
        if _NO_CUDA in output:
            raise self._no_gpu_build()
        if process.returncode:
            last_line = output.strip().rpartition("\n")[2][:200]
            raise InputError(f"mmseqs {argv[0]} exited with code {process.returncode}: {last_line}")
        return output

    def _no_gpu_build(self) -> SkippedError:
        return SkippedError(f"MMseqs2 {self._version} is a build without GPU support. {_THEN_RETRY}")

    @cached_property
    def _version(self) -> str:
        return self._call("version", quiet=True).strip()[:60]

    @cached_property
    def _help(self) -> str:
        return self._call("ungappedprefilter", "-h", quiet=True)

    def _sequences(self, side: Side, source: str, count: int | None) -> Sequences:
        """The user's own database, or one made from FASTA; for a GPU, the targets are padded."""
        given = Path(source).expanduser()
        own_files = mmseqs_files.files_of(given) if source != GENERATED else []

        def create(folder: Path) -> None:
            if not own_files:
                from warpsweep.workloads.search.mmseqs.check import write_fasta

                write_fasta(folder / "clean.fasta", side, source, count)
                self._call("createdb", folder / "clean.fasta", folder / "db", "--dbtype", 1, "--shuffle", 0)
                (folder / "clean.fasta").unlink()
            (folder / "counts").write_text(json.dumps(mmseqs_files.count(given if own_files else folder / "db")))

        identity = side if source == GENERATED else identity_of(own_files or [given])
        folder = prepared("mmseqs", [self._version, identity, count], create)
        plain = given.absolute() if own_files else folder / "db"

        def pad(padded: Path) -> None:
            self._call("makepaddedseqdb", plain, padded / "db", "--mask", 0, "--threads", _threads())

        needs_padding = self._gpus and side == "target" and not mmseqs_files.is_padded(plain)
        path = prepared("mmseqs-padded", folder.name, pad) / "db" if needs_padding else plain
        return Sequences(path, *json.loads((folder / "counts").read_text()))

    @cached_property
    def _queries(self) -> Sequences:
        return self._sequences("query", self._params.query, self._params.queries)

    @cached_property
    def _targets(self) -> Sequences:
        return self._sequences("target", self._params.target, self._params.targets)

    @cached_property
    def _options(self) -> list[str]:
        options = {"--max-seqs": str(BEST_HITS), "--threads": _threads()}
        options |= _AS_BUILTIN if self._params.mmseqs_command == "ungappedprefilter" else {}
        options |= ({"--gpu": "1"} if self._gpus else {}) | (_CLIENT if self._params.server else {})
        options |= {_WAIT: "30"} if self._params.server and _WAIT in self._help else {}
        # MMseqs2 refuses a flag that is given twice.
        return [*(word for option in options.items() if option[0] not in self._flags for word in option), *self._flags]

    def _search(self, work: Path, options: Sequence[str]) -> str:
        """In a fresh folder, since MMseqs2 refuses an existing output and resumes from its `tmp`."""
        command = self._params.mmseqs_command
        paths = [self._queries.path, self._targets.path, work / "hits", *([work / "tmp"] * (command == "search"))]
        return self._call(command, *paths, *options)

    def _search_and_discard(self) -> None:
        with tempfile.TemporaryDirectory(dir=sdk.scratch_dir()) as work:
            self._search(Path(work), self._options)

    def prepare(self) -> None:
        if self._gpus:
            if not re.search(r"--gpu\s", self._help):
                raise self._no_gpu_build()
            # A CPU-only build lists --gpu too. A tiny search detects such a build before any long work.
            probe = Mmseqs(Params(mmseqs=self._params.mmseqs, queries=1, targets=10), self._gpus)
            caches = JitCaches(self._params.jit, sdk.scratch_dir())
            probe._search_and_discard()
            # This GPU needs its kernels compiled. They load on demand, so it takes the whole search to cache them.
            if self._params.jit == "cached" and not self._params.server and caches.entries():
                self._search_and_discard()
        for side, with_index in ((self._queries, False), (self._targets, self._params.mmseqs_command == "search")):
            for file in mmseqs_files.files_read(side.path, with_index=with_index):
                sdk.report_input(file)

    def serve(self) -> None:
        JitCaches("cached", sdk.scratch_dir())
        given = {flag: value for flag, value in pairwise(self._options) if flag in _SHARED_WITH_SERVER}
        shared = [word for option in ({"--prefilter-mode": "1"} | given).items() for word in option]
        code, was_ready = watch_server([self._program, "gpuserver", str(self._targets.path), *shared])
        if not code and not was_ready:
            raise self._no_gpu_build()
        if code:
            raise InputError(f"mmseqs gpuserver exited with code {code}.")

    def run(self) -> None:
        params, queries, targets, options = self._params, self._queries, self._targets, self._options
        caches = JitCaches(params.jit, sdk.scratch_dir()) if self._gpus else None
        with tempfile.TemporaryDirectory(dir=sdk.scratch_dir()) as work:
            started = sdk.start_together()
            output = self._search(Path(work), options)
            process_s = time.monotonic() - started
            if sdk.run_kind() == "check":
                self._check(Path(work))
        sdk.report_wall_time(process_s)
        # A whole search scores only some of the cells, and aligns some again.
        if params.mmseqs_command == "ungappedprefilter":
            teracells = sdk.clients() * queries.residues * targets.residues / 1e12
            sdk.report_metric("process_tcups", teracells / process_s, "TCUPS", "higher")
        processing_s, settings = read_log(output)
        if processing_s is not None and params.mmseqs_command == "ungappedprefilter":
            sdk.report_metric("processing_s", processing_s, "s", "lower")
        sdk.report_note(f"This is MMseqs2 {self._version}{'' if self._gpus else ', on the CPU'}.")
        for evidence in _evidence_in(settings, on_gpu=bool(self._gpus), server=params.server):
            sdk.report_evidence(evidence)
        if caches and sdk.is_prepared() and not params.server:
            sdk.report_evidence(caches.evidence(through_cupy=False))

    def _check(self, work: Path) -> None:
        from warpsweep.workloads.search.mmseqs.check import check_hits

        answered, _ = mmseqs_files.count(work / "hits")
        if answered != self._queries.entries:
            raise WrongAnswerError(f"MMseqs2 has answered {answered:,} of {self._queries.entries:,} queries.")
        table = work / "hits.tsv"
        self._call("createtsv", self._queries.path, self._targets.path, work / "hits", table, "--threads", _threads())
        check_hits(table, self._params)


def _evidence_in(settings: dict[str, str], *, on_gpu: bool, server: bool) -> list[Evidence]:
    found = []
    for label, setting, is_claimed in (("MMseqs2 on a GPU", "Use GPU", on_gpu), ("server", "Use GPU server", server)):
        if is_claimed and setting not in settings:
            found.append(Evidence(label, "unverified", f"Its log does not list '{setting}'."))
        elif is_claimed:
            found.append(
                Evidence.of(label, settings[setting] == "1", f"MMseqs2's log says '{setting}: {settings[setting]}'.")
            )
    return found


def watch_server(argv: Sequence[str]) -> tuple[int, bool]:
    """Its exit code, and whether it got ready. It says so with a bare number, the name of its shared memory."""
    name = None
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        for line in server.stdout or ():
            sys.stdout.write(line)
            if name is None and line.strip().isdecimal():
                name = line.strip()
                print(READY)
            sys.stdout.flush()
    if name:
        # After a crash it stays, and looks ready to the next client.
        (_SHARED_MEMORY / name).unlink(missing_ok=True)
    return server.returncode, name is not None
