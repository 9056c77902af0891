"""Either kind of MLPerf log: LoadGen's summary, or a training log."""

from typing import TextIO

from warpsweep.metrics.readers import loadgen, mllog
from warpsweep.sdk.reader import Reader, Reading, by_priority


def read_mlperf(text: TextIO) -> Reading:
    summary = loadgen.read_loadgen(text)
    text.seek(0)
    return min(summary, mllog.read_mllog(text), key=by_priority)


# No marks: `inspect` finds the two kinds under their own names.
READER = Reader(read_mlperf, labels={**loadgen.READER.labels, **mllog.READER.labels})
