"""The constants of the model-based search. `benchmarks/tuning_constants.py` chooses them, on generated spaces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # Proposals from one fit of the model.
    batch: int = 10
    # The most candidates that the model rates for a batch.
    pool: int = 2048
    # Settings that are spread out before the model takes over, and of how many at random each is the most novel.
    first_settings: int = 10
    offers: int = 64
    # The model sees the speed relative to the best, to this power. A higher one makes slow settings more alike.
    power: float = 1
    # A factor on the model's standard deviation.
    optimism: float = 1
    # One in so many proposals differs from the best in one axis, and takes no optimism. 0 is none.
    neighbour_every: int = 0
    # The standard deviations that a size is expected to lose by being no power of two, until results tell.
    # Above 0, the first settings avoid such sizes too.
    odd_size_penalty: float = 0
    # Values this share of an axis apart are no longer near, and the exponent of that distance: 2 is smooth, 1 is rough.
    reach: float = 0.5
    smoothness: float = 2
    # Where the fit starts: two of an axis's weights, beside 1 each for "same value" and "near", and the noise's share.
    constant_weight: float = 1
    odd_size_weight: float = 0
    noise: float = 0.01
    # The prior's standard deviation of the logarithms of those: for all axes together, and for each. 0 fits nothing.
    shared_freedom: float = 1
    axis_freedom: float = 1
