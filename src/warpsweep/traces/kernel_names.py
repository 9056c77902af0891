"""Short names for kernels, and the kind of work that a name suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

COMMUNICATION = "communication"
GRAPH = "(CUDA graph)"
# A longer name is cut well short, which leaves room for the words that tell it from its like.
_LONGEST, _CUT, _MOST_MARKS = 60, 44, 3
# The first that matches counts. Attention comes before the products, since CUTLASS implements both.
_KINDS = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in {
        "graphs": r"^\(CUDA graph\)$",
        "attention": r"attention|attn|flash_?(?:fwd|bwd)|flash::|fmha|sdpa",
        "convolutions": r"conv(?!ert)|[dw]grad|fprop|winograd",
        "matrix products": r"gemm|gemv|matmul|nvjet|xmma|cublas|triton_tem_|(?<![a-z])(?:b|add)?mm(?![a-z])",
        "reductions": r"reduc|softmax|norm(?!al)|triton_(?:red|per)_|cupy_(?:sum|max|min|mean)(?!imum)"
        r"|GammaBeta|nll_loss",
        "elementwise": r"elementwise|pointwise|triton_poi_|multi_tensor_apply|^cupy_|dropout|axpy|CatArray",
    }.items()
}
_NCCL = re.compile(r"(?:void )?(?:nccl|msccl|nvshmem)", re.IGNORECASE)
_NOISE = re.compile(r"^void |\(anonymous namespace\)::|<unnamed>::|\((?:unsigned |long )*(?:int|bool|long|char)\)")
_WORD = re.compile(r"[A-Za-z0-9_]+(?![A-Za-z0-9_]|::)")
# Kernels that only carry a functor, whose name says more than theirs.
_WRAPPER = re.compile(r"\w*elementwise\w*|reduce_kernel|multi_tensor_apply_kernel|Kernel2?|(?:device_)?kernel")
_DATA_TYPE = re.compile(r"(?<!unsigned )\b(?:BFloat16|Half|Float8\w+|float|double|long)\b")
# What libraries put into every name of a family.
_FILLER = re.compile(r"(?<=^cudnn)_generated_fort_native|_knob_[0-9]+|_execute_kernel__5x_cu(?:blas|dnn)$")
_OPERATION_SUFFIX = re.compile(r"(?<=.)_kernel(?:_cuda|_impl)?$")
_OPERATION = re.compile(r"\w+(?=[<(,>]|$)")
_PLUMBING = re.compile(
    r"[0-9]\w*|void|bool|char|short|int|long|unsigned|float|double|const|true|false|array|Array|B?Float\w+|Half|complex"
    r"|operator|lambda|gpu_kernel\w*|[AB]?(?:Unary|Binary)Functor|ReduceOp|func_wrapper_t|\w*TensorList\w*|TensorIterator\w*"
    r"|enable_\w+|T[0-9]+"
)


def is_communication(name: str) -> bool:
    return bool(_NCCL.match(name))


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    if is_communication(name):
        return COMMUNICATION
    # The function's own name first: a template's arguments may mention anything.
    texts = (short_name(name), _without_parameters(name))
    return next((kind for text in texts for kind, pattern in _KINDS.items() if pattern.search(text)), "other")


@lru_cache(maxsize=4096)
def short_name(name: str) -> str:
    """The function without its namespaces and types. A generic one is followed by the operation that it applies."""
    head, _, arguments = _without_parameters(name).partition("<")
    function = head.rpartition("::")[2].rpartition(" ")[2] if "(" in name or arguments else head
    if not (arguments and _WRAPPER.fullmatch(function)):
        return _FILLER.sub("", function) or name
    words = (str(word) for word in _OPERATION.findall(arguments) if not _PLUMBING.fullmatch(word))
    if (operation := next(words, None)) is None:
        return function
    if function.lower() in ("kernel", "kernel2", "device_kernel"):
        return operation
    operation = _OPERATION_SUFFIX.sub("", operation)
    return f"{'elementwise' if 'elementwise' in function else function.removesuffix('_kernel')}[{operation}]"


def distinct_names(names: Iterable[str]) -> dict[str, str]:
    """A different short name for each. Those that would read alike get the words in which they differ."""
    alike = defaultdict[str, list[str]](list)
    for name in dict.fromkeys(names):
        alike[_cut(short_name(name))].append(name)
    labels: dict[str, str] = {}
    for short, group in alike.items():
        marks = _marks(group) if group[1:] else [""]
        labels |= {name: f"{short}<{mark}>" if mark else short for name, mark in zip(group, marks, strict=True)}
    counts, seen = Counter(labels.values()), Counter[str]()
    for name, label in sorted(labels.items()):
        seen[label] += 1
        labels[name] = f"{label} #{seen[label]}" if counts[label] > 1 else label
    return labels


def _marks(group: list[str]) -> list[str]:
    """For each name, the first few words that tell it from the others that still read like it."""
    words = list(map(_words, group))
    marks = []
    for own in words:
        rivals, mark = [other for other in words if other is not own], list[str]()
        for place, word in enumerate(own):
            same = [other for other in rivals if other[place : place + 1] == [word]]
            mark += [word.removesuffix("_kernel").removesuffix("_elementwise")] * (len(same) < len(rivals))
            if not (rivals := same) or len(mark) == _MOST_MARKS:
                break
        marks.append(", ".join(filter(None, mark)))
    return marks


def _words(name: str) -> list[str]:
    """In the order in which they should tell kernels apart."""
    short, text = short_name(name), _NOISE.sub("", name)
    if len(short) > _LONGEST:
        return _WORD.findall(text.replace("_", " "))
    if not short.endswith("]"):
        return _WORD.findall(text)
    # A generic kernel's data type says more than its vector width. torch's plain one is for tensors with strides.
    words = _WORD.findall(text.replace("native::elementwise_kernel<", "strided<"))
    return [*(_DATA_TYPE.findall(name)[:1] or [""]), *sorted(words, key=lambda word: word[0].isdigit())]


def _cut(name: str) -> str:
    """Between two words, if it has any."""
    return name if len(name) <= _LONGEST else (name[: _CUT + 1].rpartition("_")[0] or name[:_CUT]) + "…"


def _without_parameters(name: str) -> str:
    name, depth = _NOISE.sub("", name), 0
    for bracket in re.finditer(r"[<>(]", name):
        depth += {"<": 1, ">": -1}.get(bracket[0], 0)
        if bracket[0] == "(" and depth == 0 and bracket.start():
            return name[: bracket.start()]
    return name
