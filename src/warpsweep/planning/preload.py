"""Which modules a point's runs have imported before they start."""

from collections.abc import Mapping

from warpsweep import templates
from warpsweep.hardware.selection import Hardware
from warpsweep.planning import python_command
from warpsweep.planning.points.cases import Case
from warpsweep.planning.points.grid import Params
from warpsweep.planning.scripts import is_known


def modules_to_preload(
    case: Case, params: Params, values: Mapping[str, str], hardware: Hardware, *, imports_count: bool
) -> tuple[str, ...]:
    """`imports_count` where a metric that the point is judged by includes their time."""
    if not case.program.preload:
        is_fresh = case.workload is None or hardware.ranks or imports_count
        return tuple(case.workload.preload(params)) if case.workload and not is_fresh else ()
    if why := _why_not(case, params, values, hardware):
        raise case.place("preload").error(why)
    return tuple(case.program.preload)


def _why_not(case: Case, params: Params, values: Mapping[str, str], hardware: Hardware) -> str | None:
    program = case.program
    if case.workload:
        return "a workload chooses itself what to preload."
    if program.shell is not None:
        return "this needs a 'command' that starts Python, not a 'shell'. Lines before it can go under 'setup'."
    if hardware.ranks:
        return "a launcher starts each rank itself, so ranks cannot be forks."
    argv = [templates.fill(word, values) if is_known(word, values) else word for word in case.step(params).argv]
    # Any other program may be made, or found, only on the node.
    is_here = not (program.container or program.conda or program.setup or program.workdir or program.build)
    if python_command.is_python(argv[0]) or (is_here and python_command.find_program(argv[0], None, ".")):
        try:
            python_command.parse(argv, None, ".")
        except ValueError as error:
            return str(error)
    return None
