"""A reader: the last line of GNU dd, in the C locale."""

import re
from typing import TextIO

from warpsweep.sdk.reader import NUMBER, Reader, Reading, duration, lines_of, measured

SUMMARY = re.compile(rf"^(\d+) bytes .*copied, ({NUMBER}) s,")


def read_dd(text: TextIO) -> Reading:
    summaries = [found for line in lines_of(text) if (found := SUMMARY.search(line))]
    if not summaries:
        return Reading("failed", "The output holds no summary of dd.")
    size, seconds = map(float, summaries[-1].groups())
    rate = measured("gb_per_s", size / seconds / 1e9, "GB/s", "higher")
    return Reading("ok", measurements=[rate, duration("copy_s", seconds)])


READER = Reader(read_dd, marks=["records out"])
