"""The templates, and what they may call. All that they insert is escaped."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from warpsweep import __version__, units
from warpsweep.model.study import show_value
from warpsweep.report.details import printed_nothing
from warpsweep.report.problems import name_of
from warpsweep.report.sentences import sentence
from warpsweep.report.verdicts import explain, show_change, show_interval
from warpsweep.report.wording import with_unit


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "quantity": with_unit,
        "size": units.format_size,
        "counted": units.plural,
        "sentence": sentence,
        "change": show_change,
        "interval": show_interval,
    }
    templates.globals["printed_nothing"] = printed_nothing
    templates.globals |= {"name_of": name_of, "show_value": show_value, "explain": explain, "version": __version__}
    return templates
