"""The reference, against what the equations say."""

import math

import numpy as np
import pytest

from warpsweep.workloads.seaice.initial_fields import InitialFields
from warpsweep.workloads.seaice.physics import Forcing, State, simulate, substep
from warpsweep.workloads.seaice.tiles import reach

DX, DT, F = 2000, 120, 1.4e-4


def generated(rows, columns):
    initial = InitialFields((rows, columns), range(rows), range(columns))
    return State(*initial.state()), Forcing(*initial.forcing())


def by_the_book(state, forcing, start_u, start_v, number):
    """Cell by cell, with the stresses and the momentum as they are written on paper."""
    rows, columns = state.u.shape
    u, v, s11, s22, s12 = new = State(*(field.copy() for field in state))
    alpha = np.empty_like(u)

    def at(field):
        return lambda j, i: field[j % rows, i % columns]

    def mean(value, j, i, dj, di):
        return (value(j, i) + value(j + dj, i) + value(j, i + di) + value(j + dj, i + di)) / 4

    def e11(j, i):
        return (at(u)(j, i + 1) - at(u)(j, i)) / DX

    def e22(j, i):
        return (at(v)(j + 1, i) - at(v)(j, i)) / DX

    def e12(j, i):
        return (at(u)(j, i) - at(u)(j - 1, i) + at(v)(j, i) - at(v)(j, i - 1)) / DX / 2

    def rheology(a, b, c, strength, mass):
        delta = max(math.sqrt((a + b) ** 2 + ((a - b) ** 2 + 4 * c**2) / 2**2), 2e-9)
        zeta = strength / (2 * delta)
        relaxation = min(max(math.sqrt(math.pi**2 * zeta * DT / (mass * DX**2)), 50), 300)
        return zeta, zeta / 2**2, strength * delta / (delta + 2e-9), relaxation

    for j, i in np.ndindex(rows, columns):
        a, b = e11(j, i), e22(j, i)
        zeta, eta, pressure, alpha[j, i] = rheology(
            a, b, mean(e12, j, i, 1, 1), forcing.strength[j, i], forcing.mass[j, i]
        )
        for stress, rate in ((s11, a), (s22, b)):
            stress[j, i] += (2 * eta * rate + (zeta - eta) * (a + b) - pressure / 2 - stress[j, i]) / alpha[j, i]
        a, b, strength, mass = (
            mean(value, j, i, -1, -1) for value in (e11, e22, at(forcing.strength), at(forcing.mass))
        )
        _, eta, _, relaxation = rheology(a, b, e12(j, i), strength, mass)
        s12[j, i] += (2 * eta * e12(j, i) - s12[j, i]) / relaxation

    of_u = (u, v, forcing.ocean_u, forcing.ocean_v, forcing.wind_u, start_u, s11, F, 0, 1)
    of_v = (v, u, forcing.ocean_v, forcing.ocean_u, forcing.wind_v, start_v, s22, -F, 1, 0)
    for own, other, ocean, other_ocean, wind, start, normal, f, dj, di in (of_v, of_u) if number % 2 else (of_u, of_v):
        for j, i in np.ndindex(rows, columns):
            m, a, relaxation = ((x[j, i] + x[j - dj, i - di]) / 2 for x in (forcing.mass, forcing.concentration, alpha))
            side, ocean_side = (mean(at(x), j, i, di - dj, dj - di) for x in (other, other_ocean))
            k = 1026 * 5.5e-3 * math.hypot(ocean[j, i] - own[j, i], ocean_side - side) * a / m
            divergence = (normal[j, i] - normal[j - dj, i - di] + at(s12)(j + di, i + dj) - s12[j, i]) / DX
            g = f * side + (divergence + a * wind[j, i]) / m + k * ocean[j, i] + (start[j, i] - own[j, i]) / DT
            own[j, i] = (own[j, i] + DT / relaxation * g) / (1 + DT / relaxation * k)
    return new


# Slower ice meets the upper limit of alpha, and then the lower limit of Delta.
@pytest.mark.parametrize("speed", [1, 1e-2, 1e-5])
@pytest.mark.parametrize("number", [0, 1])
def test_a_substep_follows_the_equations(number, speed):
    state, forcing = generated(7, 9)
    arguments = (state._replace(u=speed * state.u, v=speed * state.v), forcing, 0.9 * state.u, 1.1 * state.v, number)
    np.testing.assert_allclose(substep(*arguments), by_the_book(*arguments), rtol=1e-9)


def test_even_ice_keeps_the_drift_at_which_wind_drag_and_coriolis_balance():
    wind, drag, turning = 0.2, 1026 * 5.5e-3, 900 * F
    # As complex numbers, wind = (drag x speed + i turning) x drift.
    speed = math.sqrt((math.hypot(turning**2, 2 * drag * wind) - turning**2) / 2) / drag
    drift = wind / complex(drag * speed, turning)
    forcing = Forcing(*(np.full((2, 2), value) for value in (20_000, 900, 1.0, wind, 0.0, 0.0, 0.0)))
    state = State(*(np.full((2, 2), value) for value in (drift.real, drift.imag, 0.0, 0.0, 0.0)))
    np.testing.assert_allclose(simulate(state, forcing, steps=2, substeps=20)[:2], state[:2], rtol=1e-9)


def test_the_generated_ice_stays_physical():
    start, forcing = generated(24, 24)
    u, v, s11, s22, _ = simulate(start, forcing, steps=3, substeps=150)
    assert 0.01 < np.hypot(u, v).max() < 0.5
    pressure = -(s11 + s22) / 2 / forcing.strength
    assert -0.01 < pressure.min() < pressure.max() < 1.01


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("substeps", [1, 2, 3, 4, 9])
def test_reach_is_how_far_a_value_spreads(substeps, first):
    start, forcing = generated(41, 41)
    state = State(*(field.copy() for field in start))
    for field in state:
        field[20, 20] = np.nan
    for number in range(first, first + substeps):
        state = substep(state, forcing, start.u, start.v, number)
    assert np.abs(np.argwhere(np.isnan(state).any(axis=0)) - 20).max() == reach(substeps)
