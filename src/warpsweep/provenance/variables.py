"""Which environment variables count as inputs."""

import hashlib
import os
import re
import socket
import sys
from collections.abc import Mapping
from functools import lru_cache

from warpsweep.masking import is_secret_name, mask
from warpsweep.model.manifest import Origin
from warpsweep.provenance.locations import CACHE_VARIABLE, Locations

FOR_ANY_PROGRAM = (
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|VECLIB|NUMEXPR|TBB|RAYON|DNNL|ONEDNN|MALLOC|JULIA)_\w+",
    r"(CUDA|CUBLAS|CUBLASLT|CUDNN|CUFILE|CUPY|KVIKIO|NCCL|NVSHMEM|NVTE|HIP|HSA|RCCL|MIOPEN|ROCBLAS)_\w+",
    r"(OMPI_MCA|PRTE_MCA|I_MPI|MPICH|MV2|UCX|UCC|FI|HCOLL|GLOO|HOROVOD)_\w+",
    r"(TORCH|PYTORCH|TORCHINDUCTOR|TORCHDYNAMO|TRITON|JAX|XLA|TF|NUMBA|VLLM)_\w+",
    r"NVIDIA_TF32_OVERRIDE|GLIBC_TUNABLES|LD_PRELOAD|LD_LIBRARY_PATH|LD_BIND_NOW|LOADEDMODULES|JAVA_TOOL_OPTIONS",
)
FOR_PYTHON = (r"PYTHON(PATH|HOME|OPTIMIZE|HASHSEED|MALLOC|DEVMODE|TRACEMALLOC|NOUSERSITE|_GIL|_JIT)",)
FOR_BUILDS = (
    r"CC|CXX|FC|F77|F90|LD|NVCC|CUDACXX|CUDAARCHS|CUDAHOSTCXX|(C|CXX|CPP|F|FC|LD|NVCC|CUDA|RUST)FLAGS|LDLIBS",
    r"CPATH|C_INCLUDE_PATH|CPLUS_INCLUDE_PATH|LIBRARY_PATH|PKG_CONFIG_PATH|LOADEDMODULES",
    r"(NVCC|CMAKE)_\w+|CUDA_(HOME|PATH|ROOT)|TORCH_CUDA_ARCH_LIST|(OMPI|MPICH)_(CC|CXX|FC)",
)
_KNOWN = re.compile("|".join(FOR_ANY_PROGRAM + FOR_PYTHON + FOR_BUILDS))
# What is set for a job, a login or a terminal. PATH counts through the programs that it finds.
_OF_A_SESSION = re.compile(
    r"(SLURM|SLURMD|SBATCH|SRUN|SALLOC|PBS|LSB|PMI|PMIX|OMPI_COMM|I_MPI_HYDRA|WARPSWEEP|SNAKEMAKE|PYTEST)_\w+|"
    r"(OMPI|PRTE)_MCA_(plm|orte|ess)\w*|\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|CUDA_MPS_(PIPE|LOG)_DIRECTORY|"
    r"TF_(CLI|VAR)_\w+|"  # Terraform's, not TensorFlow's.
    r"MASTER_(ADDR|PORT)|TMPDIR|TMP|TEMP|TEMPDIR|(SSH|XDG|DBUS|VSCODE|GITHUB|RUNNER|CI|LC|ITERM|KITTY|WT|BASH)_\w+|"
    r"(TERM|TMUX|WINDOW|VIRTUAL_ENV|HIST)(_\w+|ID|INFO|CAP|FILE|SIZE)?|STY|COLORTERM|\w*_COLORS?|COLUMNS|LINES|"
    r"(WAYLAND_)?DISPLAY|XAUTHORITY|KRB5CCNAME|GPG_TTY|PATH|PWD|OLDPWD|SHLVL|_|HOME|USER|LOGNAME|HOSTNAME|HOST|SHELL|"
    r"MAIL|LANG|PS\d|MAKEFLAGS|MAKELEVEL|MFLAGS|(?i:\w+_proxy)"
)
_NAMED = re.compile(
    r"""\$[{(]?([A-Za-z_]\w*)|["'\0]([A-Z][A-Z0-9_]+)(?=["'\0])|"""
    r"""(?:environ(?:\.get|\.setdefault)?|[gG]et[eE]nv|ENV|env::var|printenv|\benv(?=[.:]))"""
    r"""[ (\[{.:]["']?([A-Za-z_]\w*)"""
)
_ASSIGNED = re.compile(r"""\b([A-Za-z_]\w*)(?:["']\] ?)?= ?["']?([^\s"';]*)""")


@lru_cache(maxsize=4096)
def counts(name: str) -> bool:
    return not (_OF_A_SESSION.fullmatch(name) or CACHE_VARIABLE.fullmatch(name) or is_secret_name(name))


@lru_cache(maxsize=4096)
def is_known(name: str) -> bool:
    return _KNOWN.fullmatch(name) is not None and counts(name)


def holds_a_secret(value: str) -> bool:
    return mask(value) != value


def named_in(text: str) -> set[str]:
    """The variables that a script, a source file or a program may read."""
    if text.startswith("\x7fELF"):
        return set(re.findall(r"(?<=\0)[A-Z][A-Z0-9_]{2,}(?=\0)", text)) if "getenv" in text else set()
    return {name for groups in _NAMED.findall(text) for name in groups if name}


def assigned_in(text: str) -> dict[str, str]:
    return dict(_ASSIGNED.findall(text))


def overridden_by(script: str) -> set[str]:
    """The variables that a script exports, whatever they were before."""
    lines = re.findall(r"^export[ \t]+(.*)", script, re.MULTILINE)
    return {name for line in lines for name in assigned_in(line) if name not in named_in(script)}


def shown(name: str, value: str, locations: Locations) -> str:
    """A value of an unknown variable may be a secret under a plain name, so only its hash is kept."""
    value = locations.portable(value)
    if is_known(name) and value.isprintable():
        return value
    return "#" + hashlib.sha256(os.fsencode(value)).hexdigest()[:8]


def origin_of(environment: Mapping[str, str], locations: Locations, config: str) -> Origin:
    """A job adds the folder of its Python to PATH, so that is done here too."""
    folders = [*environment.get("PATH", os.defpath).split(os.pathsep), os.path.dirname(sys.executable)]
    path = (os.path.normpath(os.path.join(locations.study, folder)) for folder in folders if folder.isprintable())
    named = {
        name: value
        for name, value in environment.items()
        if name.isidentifier() and counts(name) and not holds_a_secret(value)
    }
    return Origin(
        host=socket.gethostname(),
        path=tuple(dict.fromkeys(path)),
        variables={name: shown(name, value, locations) for name, value in sorted(named.items())},
        config=config,
    )


@lru_cache(maxsize=2**14)
def is_storable(path: str) -> bool:
    return re.search("[\ud800-\udfff]", path) is None and not holds_a_secret(path)
