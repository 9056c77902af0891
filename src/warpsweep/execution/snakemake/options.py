"""Reads an invocation's options from --config, --configfile, `warpsweep run`, and the config that a module is given."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from warpsweep.config.file import DEFAULT_CONFIG
from warpsweep.config.schema import Config
from warpsweep.errors import InputError, suggest
from warpsweep.execution.snakemake.made_files import users_rules
from warpsweep.execution.snakemake.module_config import config_text
from warpsweep.planning.planner import Options
from warpsweep.workflow import OPTIONS_VARIABLE

_COMMAND_LINE_KEYS = ("sweeps", "retry", "results")
# In a module's config, every other key describes the study.
_MODULE_OPTIONS = ("configfile", "retry", "results")


class OptionReader:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        # An included workflow shares `config` with the user's rules, so only a module takes it for its own.
        self._module_config = {} if workflow.modifier.is_main_snakefile() else dict(config)
        self._typed = dict(workflow.config_settings.config)
        self._selects = not isinstance(self._typed.get("sweeps", {}), Mapping)

    def at_parse_time(self) -> Options:
        """Enough for the rules' paths."""
        given = {key: self._module_config[key] for key in _MODULE_OPTIONS if key in self._module_config}
        given |= json.loads(os.environ.pop(OPTIONS_VARIABLE, "{}"))
        given |= {key: value for key, value in self._typed.items() if key != "sweeps" or self._selects}
        if given.get("retry", "all") != "all":
            raise InputError(f"--config retry takes only 'all', not '{given['retry']}'.")
        sweeps = given.get("sweeps", [])
        names = sweeps if isinstance(sweeps, list) else str(sweeps).split(",")
        results = Path(str(given.get("results", "results"))).expanduser()
        if set("{}\n") & set(str(results)):
            raise InputError(
                f"Snakemake cannot write to '{results}': a results path cannot hold braces or a line break."
            )
        if self._workflow.modifier.path_modifier.replace_prefix(f"{results}/", "output") != f"{results}/":
            raise InputError("the module takes no prefix. Name the folder in its config instead, as 'results'.")
        return Options(
            config=_as_short_as_possible(given.get("configfile", DEFAULT_CONFIG)),
            results=results,
            sweeps=[str(name).strip() for name in names if str(name).strip()],
            retry_all="retry" in given,
        )

    def with_config(self, options: Options) -> Options:
        """Call once the whole Snakefile is read."""
        overwriting = list(map(_as_short_as_possible, self._workflow.overwrite_configfiles))
        ignored = [*_MODULE_OPTIONS, *self._users_own_keys(options)]
        study_keys = self._module_config.keys() - ignored
        if self._selects and not isinstance(self._module_config.get("sweeps"), Mapping):
            # With `config: config`, Snakemake has put the selection in the place of the sweeps.
            ignored.append("sweeps")
            study_keys = study_keys if self._workflow.configfiles else study_keys - {"sweeps"}
        if "configfile" in self._module_config:
            if study_keys - {"sweeps"} or isinstance(self._module_config.get("sweeps"), Mapping):
                raise InputError("give the module either a 'configfile' or the study's own keys, not both.")
            return options
        if study_keys:
            files = [file for file in map(_as_short_as_possible, self._workflow.configfiles) if file not in overwriting]
            path, text = config_text(self._module_config, files + overwriting, ignored)
            return replace(options, config=path, config_text=text)
        if len(overwriting) > 1:
            raise InputError("give one --configfile: warpsweep does not merge configs.")
        return replace(options, config=overwriting[0]) if overwriting else options

    def _users_own_keys(self, options: Options) -> list[str]:
        """The keys of --config that are for the user's rules. One that nothing would read is refused."""
        own = []
        for key in self._typed:
            if key in _MODULE_OPTIONS or (key == "sweeps" and self._selects):
                continue
            if key in Config.model_fields:
                if key in self._module_config and self._module_config[key] == self._workflow.config.get(key):
                    continue
            elif users_rules(self._workflow, options.results):
                own.append(key)
                continue
            raise InputError(
                f"--config has no key '{key}'; a study is set in its config file. {suggest(key, _COMMAND_LINE_KEYS)}"
            )
        return own


def _as_short_as_possible(given: str | Path) -> Path:
    path = Path(given)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
