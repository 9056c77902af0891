"""What study.json says of a sweep's `tune`."""

from pydantic import BaseModel

from warpsweep.units import Value


class Search(BaseModel):
    """One group's search, as the plan found it."""

    id: str
    # The values of the axes that tell it from the other groups.
    group: dict[str, Value]
    candidates: int
    # Changes whenever the candidates do.
    space: str
    # By id: the points that have been tried, with the number of each among the candidates.
    points: dict[str, int] = {}
    # The journal's steps from this one on are later than the plan.
    next_step: int = 0
    # Its id, and its number among the candidates.
    baseline: tuple[str, int] | None = None
    # By id: a failure before this record of the point is tried again.
    retried: dict[str, int] = {}
    skip_reason: str | None = None
    # Where it is skipped: the same search of the same code as it ended on another site. The tables show that.
    earlier: "Search | None" = None


class Tuning(BaseModel):
    over: list[str]
    # The search is for the largest value of the one axis in `over`.
    largest: bool = False
    # For each group, one of the two.
    budget_points: int | None = None
    budget_s: float | None = None
    confirm: int
    seed: int
    # The rounds of the finalists, and the winner's further runs. An override may give a point another number.
    repeats: int
    searches: list[Search] = []
