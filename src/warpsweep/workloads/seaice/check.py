"""The check run: the ranks' fields, gathered, against the reference on one rank, bit for bit."""

from dataclasses import replace

import numpy as np

from warpsweep.sdk import WrongAnswerError, plural
from warpsweep.workloads.seaice import Params
from warpsweep.workloads.seaice.communicator import Communicator
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.initial_fields import InitialFields
from warpsweep.workloads.seaice.physics import Field, Forcing, State, simulate
from warpsweep.workloads.seaice.tiles import X, Y, reach

# The reference takes a few seconds for this many cells x substeps.
_AFFORDABLE = 10**7
# Of a grid that would cost more, the square of this side is compared.
_WINDOW = 128
_FEW_SUBSTEPS, _MANY_SUBSTEPS = 9, 50


def shortened(params: Params) -> Params:
    """The same grid and halo for a shorter time, in which the halo is used up and then exchanged again."""
    substeps = min(params.substeps, max(params.exchange_every + 1, _FEW_SUBSTEPS))
    return replace(params, substeps=substeps, steps=min(params.steps, 2 if substeps <= _MANY_SUBSTEPS else 1))


def gather(ice: Ice, comm: Communicator, window: tuple[range, range]) -> Field | None:
    """The state in a window, which may wrap round the grid's ends. Only the first rank gets it."""
    tile = ice.tile
    own = ice.own_state()
    if not np.isfinite(own).all():
        raise WrongAnswerError(f"Rank {tile.rank} has {(~np.isfinite(own)).sum():,} values that are not finite.")
    rows, columns = (np.array(window[axis]) % tile.grid[axis] - tile.own(axis).start for axis in (Y, X))
    has_row, has_column = (rows >= 0) & (rows < own.shape[1]), (columns >= 0) & (columns < own.shape[2])
    pieces = comm.gather((np.outer(has_row, has_column), own[:, rows[has_row]][:, :, columns[has_column]]))
    if not pieces:
        return None
    whole = np.full((len(own), len(rows), len(columns)), np.nan)
    for where, piece in pieces:
        whole[:, where] = piece.reshape(len(own), -1)
    return whole


def reference(grid: tuple[int, int], window: tuple[range, range], params: Params) -> Field:
    """Simulates only the cells that can affect the window. Errors at their edge cannot spread as far as the window."""
    far = reach(params.steps * params.substeps)
    margins = [far if len(window[axis]) + 2 * far < grid[axis] else 0 for axis in (Y, X)]
    rows, columns = (
        range(cells.start - margin, cells.stop + margin if margin else cells.start + count)
        for cells, margin, count in zip(window, margins, grid, strict=True)
    )
    initial = InitialFields(grid, rows, columns)
    state = np.array(simulate(State(*initial.state()), Forcing(*initial.forcing()), params.steps, params.substeps))
    return state[:, margins[Y] :, margins[X] :][:, : len(window[Y]), : len(window[X])]


def check(ice: Ice, comm: Communicator, params: Params) -> str | None:
    """Raises WrongAnswerError, or says on the first rank what was compared."""
    grid, substeps = ice.tile.grid, params.steps * params.substeps
    window = range(grid[Y]), range(grid[X])
    if grid[Y] * grid[X] * substeps > _AFFORDABLE:
        # Around the grid's corner, where the first and the last tiles meet.
        rows, columns = (min(count, _WINDOW) for count in grid)
        window = range(-(rows // 2), rows - rows // 2), range(-(columns // 2), columns - columns // 2)
    found = gather(ice, comm, window)
    if found is None:
        return None
    expected = reference(grid, window, params)
    if len(wrong := np.argwhere(found != expected)):
        field, row, column = first = tuple(wrong[0])
        raise WrongAnswerError(
            f"After {plural(substeps, 'substep')}, {len(wrong):,} of {found.size:,} values differ from the reference, "
            f"by up to {np.max(np.abs(found - expected)):.3g}. The first is {State._fields[field]} in row "
            f"{window[Y][row] % grid[Y]}, column {window[X][column] % grid[X]}: {found[first]}, not {expected[first]}."
        )
    where = "all cells" if found[0].shape == grid else f"{len(window[Y])} x {len(window[X])} cells at the grid's corner"
    return f"After {plural(substeps, 'substep')}, {where} equal the one-rank reference bit for bit."
