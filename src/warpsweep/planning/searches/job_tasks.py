"""Makes a task of a candidate inside the job, from the config's text and from what the plan has settled."""

from pathlib import Path

from warpsweep.config.file import parse_config
from warpsweep.masking import remember_values
from warpsweep.model.job import Request, SearchSpec
from warpsweep.planning.commits.axis import with_axis
from warpsweep.planning.placement.requests import ResourceRequest
from warpsweep.planning.placement.sites import Placement
from warpsweep.planning.points.cases import Case
from warpsweep.planning.revision import InputReader
from warpsweep.planning.searches.space import Space
from warpsweep.planning.tasks.maker import PlacedTask, TaskMaker


class _PlannedSite:
    def __init__(self, placement: Placement) -> None:
        self._placement = placement

    def place(self, wanted: ResourceRequest, case: Case, cuda_visible_devices: str | None) -> Placement:
        return self._placement

    def gpu_counts(self, wanted: ResourceRequest) -> dict[str, int]:
        raise AssertionError("The plan has chosen the node and the GPU.")


class JobTasks:
    def __init__(self, spec: SearchSpec, request: Request | None) -> None:
        self._spec, sweep = spec, spec.sweep
        file = parse_config(Path(sweep.config), spec.config)
        file = with_axis(file, sweep.name, sweep.commits, spec.checkouts) if sweep.commits else file
        self.space = Space(file.config.sweeps[sweep.name], file.place.at("sweeps", sweep.name))
        self.group = self.space.groups[spec.group]
        site = _PlannedSite(Placement(spec.site, spec.hardware, request))
        self._maker = TaskMaker(file, sweep.config, sweep.name, site, InputReader(spec.watched))

    def make(self, candidate: int) -> PlacedTask:
        point, sweep = self.group.point(candidate, self._spec.place), self._spec.sweep
        remember_values(point.params)
        placed = self._maker.make(point, sweep.varied, sweep.metric)
        placed.task.series = self._spec.series.get(point.id, placed.task.series)
        return placed
