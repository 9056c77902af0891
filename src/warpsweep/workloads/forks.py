"""Shortens the start and the end of a forked run. A fresh one stays as it is, since its wall_s may be a result."""

import os
import sys

from warpsweep import sdk


def open_one_queue() -> None:
    """For a run that uses one stream, before it starts CUDA. The usual eight take longer to open."""
    if sdk.is_fork() and sdk.clients() == 1:
        os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "1")


def end_at_once() -> None:
    """For a run that has closed its files. The system frees its memory faster than Python and CUDA do."""
    # A run that warpsweep has not prepared has a temporary folder, which an exit handler removes.
    if sdk.is_fork() and sdk.is_prepared():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
