"""The templates, and what they may call. All that they insert is escaped."""

import base64
import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from warpsweep import __version__, units
from warpsweep.model.study import show_value
from warpsweep.report.details import printed_nothing
from warpsweep.report.problems import name_of, status_of
from warpsweep.report.sentences.remarks import checked
from warpsweep.report.tables.extra import extra_columns
from warpsweep.report.wording import with_unit

_LONGEST_UNBROKEN = 24
# An interval in a sentence, such as (8.5 to 12 ms) or (±0.1%). The page sets it more quietly.
INTERVAL = re.compile(r"(\((?:±[\d.]+%|[-+]?\d[^()]* to [-+]?\d[^()]*)(?<! runs)(?<! each)\))")


def _breakable(name: str) -> Markup:
    """A line may end after a dot or an underscore of a very long name, such as one of ncu's metrics."""
    return Markup("<wbr>").join(re.split(r"(?<=[._])(?=[^._])", name) if len(name) > _LONGEST_UNBROKEN else [name])


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "quantity": with_unit,
        "size": units.format_size,
        "counted": units.plural,
        "split_at_intervals": INTERVAL.split,
        "extra_columns": extra_columns,
        "breakable": _breakable,
    }
    templates.globals["printed_nothing"] = printed_nothing
    templates.globals |= {
        "checked": checked,
        "name_of": name_of,
        "status_of": status_of,
        "show_value": show_value,
        "version": __version__,
    }
    return templates
