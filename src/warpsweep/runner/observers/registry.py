"""Chooses a point's observers. The later one stands in the list, the closer it is to the program."""

from warpsweep.model.job import Task
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.observers.inputs import InputGuard
from warpsweep.runner.observers.mps import MpsObserver
from warpsweep.runner.observers.page_cache.observer import PageCacheObserver
from warpsweep.runner.observers.preload import PreloadObserver
from warpsweep.runner.observers.profilers.ncu import Ncu
from warpsweep.runner.observers.profilers.nsys import Nsys
from warpsweep.runner.observers.provenance import ProvenanceObserver
from warpsweep.runner.observers.result_files import ResultFiles
from warpsweep.runner.observers.service import ServiceObserver
from warpsweep.runner.observers.telemetry import TelemetryObserver


def observers_for(task: Task) -> list[Observer]:
    observers: list[Observer] = [ProvenanceObserver(), InputGuard(), ResultFiles()]
    if task.program.preload:
        observers.append(PreloadObserver())
    if task.inputs.cache:
        observers.append(PageCacheObserver(task.inputs.cache))
    if task.mps:
        observers.append(MpsObserver(task.mps))
    if task.service:
        observers.append(ServiceObserver(task.service))
    observers += [profiler() for profiler in (Nsys, Ncu) if profiler.name in task.goal.profilers]
    return [*observers, TelemetryObserver()]
