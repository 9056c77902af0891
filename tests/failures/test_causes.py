"""Logs as the tools word them."""

import pytest

from warpsweep.failures import cause_of, signature

EXITED, ABORTED = "The program exited with code 1.", "The program was ended by signal 6 (Aborted)."
KILLED = "The program was killed (SIGKILL), as happens when memory runs out."
HARMLESS = """\
validation error: 0.31
Found 0 errors in 131072 locations (passed).
ERROR: no plugin for the logger
sh: 1: git: not found
W0000 00:00:1.5 7 dso_loader.cc:64] Could not load 'libnvinfer.so.7'; dlerror: cannot open shared object file
node1:7:7 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory
step 1 done
step 2 done
"""
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.11 GiB"
FROM = "\nThe above exception was the direct cause of the following exception:\n\n"
DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"
TRITON = "triton.compiler.errors.CompilationError: at 3:8:\ndef kernel(n):\n    x = tl.arange(0, n)\n        ^"
NCCL = "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, unhandled cuda error"
STEPS = "".join(f"step {step} done\n" for step in range(40))


def raised(exception, prefix="", source="main()"):
    text = f'Traceback (most recent call last):\n  File "t.py", line 3, in <module>\n    {source}\n{exception}\n'
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def torchrun(rank=1, traceback="To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html"):
    ending = "E1230 05:31:41.942000 11343 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) "
    return (
        f"{ending}local_rank: {rank} (pid: 11980) of binary: python3\n"
        + raised("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
        + "=====\nt.py FAILED\n-----\nFailures:\n[1]:\n  traceback : Signal 15 (SIGTERM) received by PID 11979\n-----\n"
        + "Root Cause (first observed failure):\n[0]:\n  time      : 2026-12-30_05:31:41\n  host      : localhost\n"
        + f"  rank      : {rank} (local_rank: {rank})\n  error_file: <N/A>\n  traceback : {traceback}\n=====\n"
    )


def named(*logs, reason=EXITED, status="failed"):
    cause = cause_of(status, reason, [log.encode() for log in logs])
    return cause and cause.line


SINGLE_LINES = [
    'a: a.cpp:4: int main(int, char**): Assertion `k<2 && "tile too large"\' failed.',
    'CUDA error at saxpy.cu:31 code=2(cudaErrorMemoryAllocation) "cudaMalloc(&x, n)"',
    "GPUassert: invalid configuration argument stencil.cu 88",
    "node1: Test NCCL failure common.cu:958 'unhandled system error (run with NCCL_DEBUG=INFO for details)'",
    "./solve: error while loading shared libraries: libcudart.so.12: cannot open shared object file",
    "bash: line 1: nvcc: command not found",
    "nvcc fatal : Unsupported gpu architecture 'sm_1'",
    "ptxas error : Entry function '_Z1kv' uses too much shared data (0x10000 bytes, 0xc000 max)",
    "panic: runtime error: index out of range [5] with length 1",
    "t.py: error: unrecognized arguments: --bm 3",
    "ERROR: Unknown pair style (src/force.cpp:275)",
    "Error: cannot read mesh.dat",
    'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space',
]
LOGS = {
    "out of memory": (raised(OOM), OOM),
    "a class of its own": (raised("triton.OutOfResources: out of resource"), "triton.OutOfResources: out of resource"),
    "Triton": (
        raised(f"{TRITON}\narange's arguments must be constexpr"),
        "triton.compiler.errors.CompilationError: at 3:8: arange's arguments must be constexpr",
    ),
    "Triton, chained": (
        raised("ValueError: arange's range must be a power of 2") + FROM + raised(TRITON),
        "triton.compiler.errors.CompilationError: at 3:8 <- ValueError: arange's range must be a power of 2",
    ),
    "a chain": (
        raised("KeyError: 'n'") + DURING + raised("OSError: no") + FROM + raised("RuntimeError: bad config"),
        "RuntimeError: bad config <- KeyError: 'n'",
    ),
    "a bare assert": (raised("AssertionError", source="assert n % 8 == 0"), "AssertionError: assert n % 8 == 0"),
    "one was caught": (raised("OSError: no cache") + STEPS + raised(OOM), OOM),
    "one at the exit": (raised(OOM) + "Exception ignored in: <function f>\n" + raised("TypeError: gone"), OOM),
    "a child's": (raised(OOM) + raised("subprocess.CalledProcessError: Command 'x' returned non-zero"), OOM),
    "a wrapper's word": (raised(OOM) + "ERROR: training failed\n", OOM),
    "a server's": (
        raised(OOM, "(EngineCore_0 pid=7) ERROR 07-23 17:34:30 [core.py:615] ")
        + raised("RuntimeError: Engine core initialization failed. See root cause above."),
        OOM,
    ),
    "NCCL": (
        raised(
            f"{NCCL} (run with NCCL_DEBUG=INFO for details)\nncclUnhandledCudaError: no.\nLast error:\nCuda failure 2"
        ),
        f"{NCCL} Cuda failure 2",
    ),
    "a kernel's assert": (
        "Indexing.cu:12: block: [4,0,0], thread: [9,0,0] Assertion `i < size` failed.\n"
        + raised("RuntimeError: CUDA error: device-side assert triggered\nCompile with `TORCH_USE_CUDA_DSA`."),
        "Indexing.cu:12: block: [4,0,0], thread: [9,0,0] Assertion `i < size` failed.",
    ),
    "torchrun": (raised(OOM, "[rank1]: ") + raised("RuntimeError: odd", "[rank0]: ") + STEPS + torchrun(), OOM),
    "torchrun, no prefixes": (raised(OOM) + raised("RuntimeError: Connection closed by peer") + torchrun(), OOM),
    "torchrun, a rank was killed": (
        raised("OSError: no cache") + STEPS + torchrun(traceback="Signal 9 (SIGKILL) received by PID 7"),
        "traceback : Signal 9 (SIGKILL) received by PID 7",
    ),
    "C++": (
        "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n"
        "bash: line 1: 12965 Aborted                 ./a 5\n",
        "terminate called after throwing an instance of 'std::bad_alloc' what(): std::bad_alloc",
    ),
    "output that was buffered": ("CUDA error: invalid argument\n" + STEPS, "CUDA error: invalid argument"),
    "make": (
        "g++ -Werror b.cpp\nb.cpp:1:13: error: 'foo' was not declared\nb.cpp:1:27: error: 'y' was not declared\n"
        "make: *** [Makefile:2: b] Error 1\n",
        "b.cpp:1:13: error: 'foo' was not declared",
    ),
    "nvcc": (
        'b.cu(1): error: identifier "foo" is undefined\n\n1 error detected in the compilation of "b.cu".\n',
        'b.cu(1): error: identifier "foo" is undefined',
    ),
    "the linker": (
        "c.cpp:(.text+0x5): undefined reference to `f()'\ncollect2: error: ld returned 1 exit status\n",
        "c.cpp:(.text+0x5): undefined reference to `f()'",
    ),
    "MPI_Abort": (
        "-----\nMPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\nwith errorcode 3.\n\nNOTE: it kills\n",
        "MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD with errorcode 3.",
    ),
    "the word before MPI_Abort": (
        "Error: 7 rows for 2 ranks\napplication called MPI_Abort(MPI_COMM_WORLD, 1) - process 0\n" + STEPS,
        "Error: 7 rows for 2 ranks",
    ),
    "an MPI call": (
        "[vm:13] *** An error occurred in MPI_Send\n[vm:13] *** MPI_ERR_RANK: invalid rank\n"
        "[vm:13] *** MPI_ERRORS_ARE_FATAL (processes in this communicator will now abort,\n",
        "MPI_ERR_RANK: invalid rank",
    ),
    "a signal": (
        "[vm:13] *** Process received signal ***\n[vm:13] Signal: Segmentation fault (11)\n",
        "Signal: Segmentation fault (11)",
    ),
    "the OOM killer": (
        "run.sh: line 16: 7235 Killed   ./a\nslurmstepd: error: Detected 1 oom_kill event in StepId=6.0.\n",
        "slurmstepd: error: Detected 1 oom_kill event in StepId=6.0.",
    ),
    "Rust": (
        "thread 'main' (13) panicked at r.rs:1:73:\nindex out of bounds\nnote: run with `RUST_BACKTRACE=1`\n",
        "thread 'main' (13) panicked at r.rs:1:73: index out of bounds",
    ),
} | {line[:20]: (line + "\n", line) for line in SINGLE_LINES}


@pytest.mark.parametrize(("log", "line"), LOGS.values(), ids=LOGS)
def test_the_line_that_names_the_cause_is_found(log, line):
    assert named(log) == named(HARMLESS + log) == line


@pytest.mark.parametrize("reason", [EXITED, ABORTED, KILLED])
def test_a_harmless_line_is_never_named(reason):
    lines = HARMLESS.splitlines(keepends=True)
    assert [named(log, reason=reason) for log in (HARMLESS, *lines[:2], *lines[4:])] == [None] * 7


@pytest.mark.parametrize("reason", [KILLED, "The program exited with code 3.", "No end within the timeout of 1 s."])
def test_an_exception_that_the_program_has_survived_is_not_named(reason):
    assert named(raised("OSError: no cache") + STEPS, reason=reason) is None


def test_a_rank_that_has_only_lost_its_peer_gives_way_to_that_peer():
    lost = "RuntimeError: Connection closed by peer"
    assert (named(raised(lost), "", raised(OOM)), named(raised(lost), "")) == (OOM, lost)


def test_a_lost_peer_is_not_given_as_the_cause_of_a_rank():
    lost, reason = "RuntimeError: Connection closed by peer", "Rank 0 exited with code 1."
    line = named(raised(lost) + torchrun(rank=0), "step 1 done\n", reason=reason)
    assert line.startswith("Another rank seems to have gone away")
    assert line.endswith(lost)
    assert named(raised(lost), reason=reason) == lost


def test_different_causes_stay_apart():
    lines = {line for _, line in LOGS.values()} | {
        *(f"Signal {number} received" for number in (9, 11)),
        *(f"CUDA error {number} at a.cu:3" for number in (2, 700)),
        *(f"OSError: /opt/lib/lib{name}.so.12: cannot open" for name in ("cudart", "cublas")),
        *(f"ModuleNotFoundError: No module named '{name}'" for name in ("torch", "cupy")),
        *(f"RuntimeError: no kernel for float{bits}" for bits in (16, 64)),
        *(f"OutOfResources: out of resource: {name}, Required: 5" for name in ("shared memory", "threads")),
    }
    assert len(set(map(signature, lines))) == len(lines)


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("CUDA out of memory. Tried to allocate {}", "2.00 GiB. GPU 0 is full", "20 MiB. Process 7 has 1 GiB"),
        ("cannot get {} at 0x7f3a", "1,024 bytes", "1.5 GiB"),
        ("bad address {}", "0x7f3a00", "0xdeadbeef"),
        ("shapes cannot be multiplied ({})", "2x3 and 4x5", "16x300 and 4x5"),
        ("the shape [{}] is invalid", "2, 3", "-1, 3, 4"),
        ("process {} exited on signal 11", "rank 1 with PID 7 on node a1", "rank 12 with PID 99 on node gpu-b"),
        ("[{}] Watchdog caught it", "rank0", "rank13"),
        ("No such file or directory: '{}'", "/data/a/x.bin", "small.bin"),
        ("{}: error: too large", "/tmp/ab12/k.cu(3)", "build/k.cu(70)"),
    ],
)
def test_sizes_addresses_ranks_and_paths_make_no_new_cause(text, one, other):
    assert signature(text.format(one)) == signature(text.format(other))


def test_pytorchs_advice_on_memory_is_left_out():
    said = f"{OOM} of which 1 GiB is free."
    assert named(raised(f"{said} Process 7 has 78 GiB memory in use. See documentation.")) == said


def test_torchruns_notice_of_a_killed_rank_is_no_cause_where_the_reason_names_that_rank():
    log = (
        b"E1230 09:27:17.277000 61 torch/distributed/elastic/multiprocessing/api.py:1002] "
        b"failed (exitcode: 137) local_rank: 1 (pid: 28) of binary: python\n"
        b"torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"
    )
    assert cause_of("failed", "Rank 1 was killed (SIGKILL), as happens when memory runs out.", [log]) is None
    assert "exitcode: 137" in cause_of("failed", "The program exited with code 1.", [log]).line
