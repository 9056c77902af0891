"""Copies of what is stored, without secrets. Ids, revisions and patterns stay as they are."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from warpsweep.masking import mask, mask_remembered, mask_value, remember_text, remember_values
from warpsweep.model.job import JobSpec
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Record, Run, StopRecord
from warpsweep.model.searches.step import SearchStep
from warpsweep.model.study import Study, StudyPoint, StudySweep
from warpsweep.units import Value

RecordT = TypeVar("RecordT", bound=Record)
_ModelT = TypeVar("_ModelT", bound=BaseModel)
# Parts of a spec that `warpsweep status` reads, and that hold none of the user's values.
_UNMASKED_IN_A_SPEC = ("goal", "series", "baselines", "id", "invocation")


def masked_values(values: Mapping[str, Value]) -> dict[str, Value]:
    return {name: mask_value(name, value) for name, value in values.items()}


def _with_masked(model: _ModelT, *fields: str) -> _ModelT:
    return model.model_copy(update={name: mask(getattr(model, name)) for name in fields})


def masked_point(point: PointRecord) -> PointRecord:
    remember_values(point.params)
    for text in (point.program, *point.revision_parts.values()):
        remember_text(text)
    parts = {mask(name): mask(part) for name, part in point.revision_parts.items()}
    update = {"program": mask(point.program), "params": masked_values(point.params), "revision_parts": parts}
    return point.model_copy(update=update)


def masked_record(record: RecordT) -> RecordT:
    if isinstance(record, StopRecord):
        return record
    update: dict[str, object] = {
        "reason": mask(record.reason),
        "cause": record.cause and _with_masked(record.cause, "line", "excerpt"),
        "notes": list(map(mask, record.notes)),
        "process": record.process.model_copy(
            update={"command": masked_argv(record.process.command), "script": mask_remembered(record.process.script)}
        ),
        "evidence": [_with_masked(evidence, "label", "detail") for evidence in record.evidence],
    }
    if isinstance(record, Run):
        update["references"] = [_with_masked(reference, "name", "detail") for reference in record.references]
        update["matches"] = {
            pattern: [mask(match) if isinstance(match, str) else match for match in matches]
            for pattern, matches in record.matches.items()
        }
    return record.model_copy(update=update)  # type: ignore[return-value]


def masked_argv(argv: list[str]) -> list[str]:
    """A flag names the argument that follows it."""
    return [
        str(mask_value(before, argument)) if before.startswith("--") and "=" not in before else mask(argument)
        for before, argument in zip(["", *argv], argv, strict=False)
    ]


def masked_study(study: Study) -> Study:
    for text in study.configs.values():
        remember_text(text)
    for point in (point for sweep in study.sweeps for point in sweep.points):
        remember_values(point.params)
    update = {
        "title": mask(study.title),
        "configs": {path: mask(text) for path, text in study.configs.items()},
        "sweeps": list(map(_masked_sweep, study.sweeps)),
        "notices": list(map(mask, study.notices)),
    }
    return study.model_copy(update=update)


def _masked_study_point(point: StudyPoint) -> StudyPoint:
    update = {"params": masked_values(point.params), "skip_reason": point.skip_reason and mask(point.skip_reason)}
    return point.model_copy(update=update)


def _masked_sweep(sweep: StudySweep) -> StudySweep:
    tuning = sweep.tuning and sweep.tuning.model_copy(deep=True)
    for search in tuning.searches if tuning else ():
        remember_values(search.group)
        search.group = masked_values(search.group)
    points = list(map(_masked_study_point, sweep.points))
    labels = sweep.labels and {mask(name): mask(label) for name, label in sweep.labels.items()}
    update = {"labels": labels, "points": points, "tuning": tuning}
    return _with_masked(sweep, "program", "question").model_copy(update=update)


def masked_step(step: SearchStep) -> SearchStep:
    if step.proposal is None:
        return step
    proposal = step.proposal.model_copy(update={"point": _masked_study_point(step.proposal.point)})
    return step.model_copy(update={"proposal": proposal})


def masked_spec(spec: JobSpec) -> JobSpec:
    plain = spec.model_dump(mode="json")
    masked = _masked_json("", plain)
    return spec if masked == plain else JobSpec.model_validate(masked | {"is_masked": True})


def _masked_json(name: str, node: Any) -> Any:
    if name in _UNMASKED_IN_A_SPEC:
        return node
    if name in ("values", "setup_values", "params") or (name == "group" and isinstance(node, dict)):
        return masked_values(node)
    if name == "argv":
        return masked_argv(node)
    if isinstance(node, dict):
        return {key: _masked_json(key, value) for key, value in node.items()}
    if isinstance(node, list):
        return [_masked_json("", item) for item in node]
    return mask(node) if isinstance(node, str) else node
