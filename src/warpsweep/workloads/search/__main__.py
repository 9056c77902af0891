"""One run of the search: python -m warpsweep.workloads.search --gpus=1 '{"queries": 100}'"""

from typing import Protocol

from warpsweep import sdk
from warpsweep.workloads.search import GENERATED, Params
from warpsweep.workloads.search.client import run_as_client


class _Engine(Protocol):
    def prepare(self) -> None:
        """Once in each job, untimed."""

    def serve(self) -> None:
        """As the point's service, until it is ended."""

    def run(self) -> None: ...


def _engine(params: Params, gpus: int, gpu_memory: int | None) -> _Engine:
    """Each engine's imports are part of its start-up, and of no other's."""
    if params.engine == "mmseqs":
        from warpsweep.workloads.search.mmseqs.engine import Mmseqs

        return Mmseqs(params, gpus)
    from warpsweep.workloads.search.builtin import Builtin

    return Builtin(params, gpus, gpu_memory)


def _run_once(params: Params, devices: sdk.Devices) -> None:
    sides = (("queries", params.query), ("targets", params.target))
    if generated := [side for side, source in sides if source == GENERATED]:
        sdk.report_note(f"The {' and '.join(generated)} are generated, not real proteins.")
    kind = sdk.run_kind()
    if params.engine == "builtin" and params.server and kind not in ("prepare", "service"):
        run_as_client(params, devices.gpus)
        return
    engine = _engine(params, devices.gpus, devices.gpu_memory)
    {"prepare": engine.prepare, "service": engine.serve}.get(kind, engine.run)()


sdk.main("The search", Params, _run_once)
