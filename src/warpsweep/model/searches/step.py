"""What a job journals of a search. All else about it follows from these steps and the points' runs."""

from pydantic import BaseModel

from warpsweep.model.study import StudyPoint

# A journal's key is this and a search's id.
SEARCH_KEY = "search-"


class Proposal(BaseModel):
    """It is written before the point runs, and again afterwards with the time that this took."""

    point: StudyPoint
    candidate: int
    took_s: float = 0


class Shortlist(BaseModel):
    """The finalists. Only what they and the baseline measure after it can choose the winner, or give its figure."""

    # The series that screening had ranked best. Others are finalists only once all of these have dropped out.
    top: list[str]
    finalists: list[str]
    baseline: str | None = None
    # For each of their series, the number of its next record.
    since: dict[str, int]


class SearchStep(BaseModel):
    """It holds one of the things below."""

    number: int
    proposal: Proposal | None = None
    shortlist: Shortlist | None = None
    # Says which candidates and points there were when no new point was left among them.
    exhausted: str | None = None
    # The search has started anew, and these series no longer count for it.
    void: list[str] = []
