"""The start and the end of every workload's process."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from warpsweep.errors import InputError, describe_os_error
from warpsweep.sdk import protocol

_Params = TypeVar("_Params")


@dataclass(frozen=True)
class Devices:
    gpus: int
    # Bytes that the program may use on each.
    gpu_memory: int | None


def main(subject: str, params_type: type[_Params], run_once: Callable[[_Params, Devices], None]) -> None:
    """Reads `--gpus=1 '{"name": "value"}'`, and turns what `run_once` raises into the run's status."""
    parser = argparse.ArgumentParser(description=f"{subject}: one run.")
    parser.add_argument("--gpus", type=int, required=True)
    parser.add_argument("--gpu-memory", type=int, help="bytes on each GPU")
    parser.add_argument("params", type=lambda text: params_type(**json.loads(text)), help="a JSON object")
    arguments = parser.parse_args()
    try:
        run_once(arguments.params, Devices(arguments.gpus, arguments.gpu_memory))
    except protocol.SkippedError as error:
        protocol.report_status("skipped", str(error))
    except protocol.WrongAnswerError as error:
        protocol.report_status("invalid", str(error))
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{subject} cannot go on. {describe_os_error(error)}.")
    except MemoryError as error:
        _fail(f"{subject} does not fit in memory. {error}")


def _fail(reason: str) -> NoReturn:
    protocol.report_status("failed", reason)
    sys.exit(reason)
