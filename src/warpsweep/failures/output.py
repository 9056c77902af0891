"""A log's lines, without what launchers and loggers put in front of them."""

import re
from collections.abc import Iterator
from itertools import islice

# Bounds the time that a pattern can take. A message starts within this much.
_LONGEST_LINE = 1000
# How far apart two lines of one message may be, where other ranks print between them.
_REACH = 400
_PREFIXES = (
    # PyTorch, mpirun --tag-output and srun --label.
    r"\[(?:rank|default)(\d+)\]: ?",
    r"\[\d+,(\d+)\]<std(?:out|err)>: ?",
    r" {0,3}(\d+): ",
    # vLLM and Ray.
    r"\([\w =]{0,40}pid=(\d+)[^)]{0,40}\) ?",
    r"ERROR [\d-]+ [\d:]+ \[[\w./]+:\d+\] ?",
    # glog and c10.
    r"\[?[EF]\d* [\d:. ]{0,40}[\w./-]+:\d+\] ?",
    # Open MPI.
    r"\[[\w.-]+:\d+\] (?:\*\*\* )?",
    # Python's exception groups.
    r" +\| (?=  File|    \w|[A-Za-z])",
)
_PREFIX = re.compile(f"(?:{'|'.join(_PREFIXES)})+")


class Output:
    def __init__(self, text: str) -> None:
        self.lines = text.replace("\0", "").split("\n")

    def split(self, number: int) -> tuple[str, str]:
        """The rank or process that has printed a line, if it says so, and the rest of the line."""
        line = self.lines[number][:_LONGEST_LINE].rstrip()
        if prefix := _PREFIX.match(line):
            return next(filter(None, prefix.groups()), ""), line[prefix.end() :]
        return "", line

    def text(self, number: int) -> str:
        return self.split(number)[1]

    def neighbours(self, number: int, step: int, reach: int = _REACH) -> Iterator[tuple[int, str]]:
        """The same rank's lines that are not blank: the later ones for a `step` of 1, and the earlier ones for -1."""
        rank = self.split(number)[0]
        for other in islice(range(number + step, len(self.lines) if step > 0 else -1, step), reach):
            whose, text = self.split(other)
            if whose == rank and text:
                yield other, text

    def following(self, number: int, count: int) -> list[str]:
        return [text for _, text in islice(self.neighbours(number, 1), count)]
