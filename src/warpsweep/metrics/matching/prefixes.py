"""What launchers and loggers put before each line: a rank, a time, a level."""

import re
from bisect import bisect_right
from itertools import accumulate

_TIME = (
    r"(?:[0-9]{2,4}[-/][0-9]{2}(?:[-/][0-9]{2,4})?[ T])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[-+][0-9:]{4,5})?"
)
_LEVEL = r"(?:DEBUG|INFO|WARN(?:ING)?|ERROR)\b"
_PARTS = (
    r"\[[^\]\n]{1,80}\](?:<std(?:out|err)>)?:?",
    r"\(\w+ pid=[0-9]+[^)\n]{0,40}\)",
    r"(?i:rank) ?[0-9]+:",
    # glog, and srun --label.
    r"^[IWE][0-9]{4} [^\]\n]{1,100}\]",
    r"^ {0,4}[0-9]+:(?= )",
    rf"{_TIME}(?:(?: [-|])?(?: [\w.]+ [-|])? +{_LEVEL}(?: +[-|])?|:| [-|](?= ))?",
    rf"{_LEVEL}(?::[\w.]+:|:)?",
    r"[\w.]+:[\w<>]+:[0-9]+ -",
)
PREFIX = re.compile(rf"^(?:(?:{'|'.join(_PARTS)}) ?){{1,6}}+", re.MULTILINE)


class WithoutPrefixes:
    """A text from `start` on, as the program printed it."""

    def __init__(self, text: str, start: int) -> None:
        self.start = start
        spans = [prefix.span() for prefix in PREFIX.finditer(text, start)]
        self._ends = [end for _, end in spans]
        self._removed = list(accumulate((end - begin for begin, end in spans), initial=start))
        self.text = PREFIX.sub("", text[start:])

    def position(self, original: int) -> int:
        return original - self._removed[bisect_right(self._ends, original)]
