"""What two lines that name the same cause have in common."""

import re

_NUMBER = r"\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
_VARYING = re.compile(
    "|".join(
        [
            # These numbers and names tell causes apart, and stay.
            r"(?P<kept>(?i:\b(?:signal|errno|(?:error|exit|status) ?code|code|error|failure|status)[ :=(]{1,3}-?\d+\b)"
            r"|\blib[\w+-]+\.so\b)",
            # What PyTorch adds here depends on the GPU's other processes.
            r"Tried to allocate .*",
            # The folder of a library, and any other path.
            r"(?<![\w.~+/-])[\w.~+/-]*/(?=lib[\w+-]+\.so\b)",
            r"(?<![\w.~+/=@-])[\w.~+=@-]*/[\w.~+/=@-]+",
            r"(?<=No such file or directory: )'[^']*[./][^']*'",
            r"\b[\w-]+\.(?:c|cc|cpp|cu|cuh|h|hpp|py|rs|go|f90)\b",
            r"(?<=on node )\S+|(?<=^srun: error: )[\w.-]+|\bGPU-[0-9a-f-]+|\b0x[0-9a-fA-F]+|\(nil\)",
            r"(?:(?<=rank)|(?<=Rank)|(?<=pid))\d+",
            # A number with its unit of size, or a shape.
            rf"(?<![\w.])-?{_NUMBER}(?:(?:x|, ){_NUMBER})*,?(?: ?(?:[KMGTPE]i?B|kB|B|bytes)\b)?",
        ]
    )
)


def signature(line: str) -> str:
    """The line without its sizes, addresses, ranks, process ids and paths."""
    return _VARYING.sub(lambda found: found["kept"] or "", line)
