"""Cards against their peers, and GPU models side by side. docs/report.md has the rules."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from warpsweep.analysis.comparisons import Ruling, rule
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import Figure, PointOutcome, SweepOutcome
from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.selection import is_of_type
from warpsweep.model.measurement import ENERGY, WALL_TIME
from warpsweep.model.study import label_of
from warpsweep.stats.contrast import Contrast, against_peers, least_gap, unpaired
from warpsweep.units import parse_time

CARD_AXES = ("node", "gpu_index")
# From here on, a model's figure is of its cards' medians.
FEWEST_CARDS = 3
# Sound cards of one model differ by a little.
CARDS_DIFFER_BY = 0.03
# The share of a run that must be the timed work, for its energy to be that work's.
_MOSTLY = 0.75


@dataclass(frozen=True)
class Card:
    point: PointOutcome
    figure: Figure
    # The point's other axes.
    setting: str

    @property
    def name(self) -> str:
        return label_of(self.point.point.params, CARD_AXES)

    @property
    def gpus(self) -> list[Gpu]:
        nodes = filter(None, (run.fingerprint for run in self.point.timed))
        return next((node.gpus for node in nodes if node.gpu_model == self.figure.gpu_model), [])


@dataclass(frozen=True)
class Standing(Ruling):
    """A card against the median one of its model, in one setting."""

    card: Card
    peers: int

    @property
    def speed(self) -> float:
        ratio, figure = self.contrast.ratio if self.contrast else 1, self.card.figure
        return ratio if direction(figure.better, figure.unit) == "higher" else 1 / ratio


@dataclass(frozen=True)
class GpuModel:
    """In one setting. The figures' values are its cards' medians, or the runs where there are few cards."""

    name: str
    setting: str
    members: list[Card]
    figure: Figure
    per_watt: Figure | None
    per_cost: Figure | None

    @property
    def cards(self) -> int:
        return len(self.members)


@dataclass(frozen=True)
class Fleet:
    standings: list[Standing]
    models: list[GpuModel]
    # Whether the sweep goes over nodes or cards.
    has_cards: bool = False
    # With a value of zero or less, where others have none: no ratio can compare them.
    dead: Sequence[Card] = ()


def fleet_of(sweep: SweepOutcome, prices: Mapping[str, float]) -> Fleet:
    main, varied = next(iter(sweep.metrics), None), sweep.axes_with_results
    others = [axis for axis in varied if axis not in (*CARD_AXES, "gpu_type")]
    cards = [
        Card(point, figure, label_of(point.point.params, others))
        for point in sweep.points
        for figure in point.figures
        if figure.metric == main and direction(figure.better, figure.unit)
    ]
    has_cards = bool(set(CARD_AXES) & set(varied))
    models = _models([card for card in cards if card.figure.gpu_model], prices)
    is_of_use = any(one.per_watt or one.per_cost for one in models) or len({m.setting for m in models}) < len(models)
    alive = [card for card in cards if min(card.figure.values) > 0]
    settings = {card.setting for card in alive} if has_cards else set()
    return Fleet(
        _standings(alive, max(sweep.sweep.tolerance, CARDS_DIFFER_BY)) if has_cards else [],
        models if has_cards or is_of_use else [],
        has_cards,
        [card for card in cards if min(card.figure.values) <= 0 and card.setting in settings],
    )


def once_each(standings: Iterable[Standing]) -> list[Standing]:
    """Each card's first, which among the slowest first is its worst setting."""
    found: dict[str, Standing] = {}
    for one in standings:
        found.setdefault(one.card.name, one)
    return list(found.values())


def _grouped(cards: Sequence[Card], key: Callable[[Card], object]) -> list[list[Card]]:
    groups: dict[object, list[Card]] = {}
    for card in cards:
        groups.setdefault(key(card), []).append(card)
    return list(groups.values())


def _standings(cards: Sequence[Card], tolerance: float) -> list[Standing]:
    """The slowest first."""
    listed: list[tuple[Card, Figure, int]] = []
    scatters: dict[int, list[float]] = {}
    for group in _grouped(cards, lambda card: (card.setting, card.figure.gpu_model)):
        if len(group) > 1:
            figures = sorted((card.figure for card in group), key=lambda figure: figure.summary.median)
            is_rate = direction(figures[0].better, figures[0].unit) == "higher"
            # Of two in the middle, the faster: half of the cards may be slow.
            typical = figures[(len(figures) - (not is_rate)) // 2]
            scatters[id(typical)] = [figure.summary.median for figure in figures]
            listed += [(card, typical, len(group) - 1) for card in group]

    rulings = _ruled([(card.figure, typical) for card, typical, _ in listed], scatters, tolerance)
    standings = (Standing(card, peers, **vars(one)) for (card, _, peers), one in zip(listed, rulings, strict=True))
    return sorted(standings, key=lambda one: one.speed)


def _ruled(pairs: list[tuple[Figure, Figure]], scatters: dict[int, list[float]], tolerance: float) -> list[Ruling]:
    """By a card's own scatter, and by that of its peers: a faulty card is often erratic too, which hides it."""
    own = {id(figure): unpaired(figure.values, typical.values) for figure, typical in pairs}

    def by_its_runs(figure: Figure, typical: Figure) -> Contrast | None:
        found = own[id(figure)]
        return against_peers(found, scatters[id(typical)]) if found and found.error is None else found

    def by_its_peers(figure: Figure, typical: Figure) -> Contrast | None:
        found = own[id(figure)]
        if not (found and found.error):
            return None
        # The median itself would make too much of two unlucky runs in three.
        return against_peers(least_gap(figure.summary, typical.summary.median), scatters[id(typical)])

    second = rule(pairs, tolerance, by_its_peers, looks=2)
    first = rule(pairs, tolerance, by_its_runs, looks=2 if any(one.interval for one in second) else 1)
    # The interval stays the card's own, since its peers do not show how erratic it is.
    return [
        replace(one, verdict=other.verdict, decision=other.decision) if other.differs else one
        for one, other in zip(first, second, strict=True)
    ]


def _models(cards: Sequence[Card], prices: Mapping[str, float]) -> list[GpuModel]:
    has_drivers = len({card.figure.device for card in cards}) > len({card.figure.gpu_model for card in cards})
    models = []
    for group in _grouped(cards, lambda card: (card.setting, card.figure.device)):
        first = group[0].figure
        figure = _joined(first, [card.figure.values for card in group])
        per_watt = per_cost = None
        if first.better == "higher":
            if all(watts := [_per_watt(card) for card in group]):
                per_watt = _joined(first, watts)
            if price := _price(group[0].gpus, prices):
                per_cost = replace(figure, values=[value / price for value in figure.values])
        name = first.gpu_model + f", driver {first.driver}" * has_drivers
        models.append(GpuModel(name, group[0].setting, group, figure, per_watt, per_cost))
    return models


def _joined(like: Figure, cards: Sequence[list[float]]) -> Figure:
    values = list(map(statistics.median, cards)) if len(cards) >= FEWEST_CARDS else [v for one in cards for v in one]
    return replace(like, values=values, rounds=[None] * len(values))


def _per_watt(card: Card) -> list[float]:
    """Each run's work over all its energy. Only `burn` says for how long it works."""
    point = card.point
    if point.sweep.program != "burn" or "duration" not in point.point.params:
        return []
    duration_s = parse_time(str(point.point.params["duration"]))
    runs = (run for run in point.timed if run.fingerprint and run.process.clients == 1)
    alike = (run.metrics for run in runs if run.fingerprint and run.fingerprint.gpu_model == card.figure.gpu_model)
    return [
        metrics[card.figure.metric].value * duration_s / metrics[ENERGY].value
        for metrics in alike
        if {ENERGY, WALL_TIME, card.figure.metric} <= metrics.keys()
        and metrics[ENERGY].value > 0
        and duration_s >= _MOSTLY * metrics[WALL_TIME].value
    ]


def _price(gpus: Sequence[Gpu], prices: Mapping[str, float]) -> float | None:
    """Of all the point's cards. The longest name that fits counts. A MIG instance has no price."""
    names = [max((name for name in prices if is_of_type(gpu, name)), key=len, default=None) for gpu in gpus]
    if None in names or any(gpu.mig for gpu in gpus):
        return None
    return math.fsum(prices[name] for name in names if name)
