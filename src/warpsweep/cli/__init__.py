"""The `warpsweep` command. Each subcommand imports what it needs, so that none pays for the others."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from warpsweep import __version__
from warpsweep.bytecode import keep_bytecode
from warpsweep.errors import exiting_on_errors

app = typer.Typer(
    help="GPU sweep experiments on Snakemake and Slurm.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Profile(StrEnum):
    LOCAL = "local"
    SLURM = "slurm"


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"


Config = Annotated[Path, typer.Argument(help="The study's config.")]
ResultsDir = Annotated[Path, typer.Option("--results", help="The results folder.")]
Sweeps = Annotated[list[str] | None, typer.Option("--sweep", help="Only this sweep. May be given several times.")]
AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]
_CONFIG = Path("config/config.yaml")
_RESULTS = Path("results")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"warpsweep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    pass


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a study folder in which `snakemake --profile slurm` works."""
    from warpsweep.cli.init import make_study_folder

    make_study_folder(folder)


@app.command()
def run(
    context: typer.Context,
    config: Config = _CONFIG,
    results: ResultsDir = _RESULTS,
    profile: Annotated[str, typer.Option(help="local, slurm, or a Snakemake profile of your own.")] = "local",
    sweep: Sweeps = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--config", metavar="KEY=VALUE", help="retry=all also tries failed points again."),
    ] = None,
    forceall: Annotated[bool, typer.Option("--forceall", "-F", help="Measure all points again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only list Snakemake's jobs.")] = False,
) -> None:
    """Measure what is missing, and write the report. Arguments after -- go to Snakemake."""
    from warpsweep.cli.run import become_snakemake, with_config

    flags = ["--forceall"] * forceall + ["--dry-run"] * dry_run
    become_snakemake(
        config, results, profile, _names(sweep), with_config([*(context.obj or []), *flags], options or [])
    )


@app.command()
def plan(
    config: Config = _CONFIG,
    results: ResultsDir = _RESULTS,
    profile: Annotated[Profile | None, typer.Option(help="By default that of the last run, else local.")] = None,
    sweep: Sweeps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Check the config, and show what a run would do. Changes nothing."""
    from warpsweep.cli.plan import print_plan

    print_plan(config, results, None if profile is None else profile == Profile.SLURM, _names(sweep), as_json=as_json)


@app.command()
def status(results: ResultsDir = _RESULTS) -> None:
    """Show how far each sweep is, the queue, and the time left."""
    from warpsweep.cli.status import print_status

    print_status(results)


@app.command()
def report(
    results: ResultsDir = _RESULTS,
    as_markdown: AsMarkdown = False,
    fails_if_worse: Annotated[
        bool, typer.Option("--fail-if-worse", help="Exit 1 if a point is worse than its baseline.")
    ] = False,
) -> None:
    """Write the tables and the report from whatever exists, also during a run."""
    from warpsweep.report import build_in_own_process
    from warpsweep.store.folder import Results

    folder = Results(results)
    if not as_markdown:
        build_in_own_process(results)
        print(folder.report)
    if as_markdown or fails_if_worse:
        from warpsweep.cli.report import exit_if_worse, print_markdown

        if as_markdown:
            print_markdown(folder)
        if fails_if_worse:
            exit_if_worse(folder)


@app.command()
def export(
    results: ResultsDir = _RESULTS,
    written_as: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.CSV,
    with_all: Annotated[
        bool, typer.Option("--all", help="Also the runs of older revisions, other sites and other configs.")
    ] = False,
) -> None:
    """Print every run, with its machine's fingerprint."""
    from warpsweep.cli.export import export_runs

    export_runs(results, as_json=written_as == Format.JSON, with_all=with_all)


@app.command()
def log(
    point: Annotated[list[str], typer.Argument(metavar="POINT", help="Its id, or a sweep and axes: train batch=32")],
    results: ResultsDir = _RESULTS,
    run: Annotated[
        str | None, typer.Option(help="A number of timings.tsv, a run's name, or a kind such as warmup or nsys.")
    ] = None,
    rank: Annotated[int, typer.Option("--rank", "--client", help="The rank or client.")] = 0,
) -> None:
    """Print a run's output: by default that of the run that went wrong, or else of the last timed one."""
    from warpsweep.cli.log import print_log

    print_log(results, point, run, rank)


@app.command()
def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier results folder.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The results folder to judge.")],
    threshold: Annotated[str, typer.Option(help="The smallest change that counts.")] = "5%",
    metric: Annotated[
        list[str] | None, typer.Option(help="Judge this one, not each sweep's main metric and wall_s.")
    ] = None,
    page: Annotated[Path | None, typer.Option("--html", help="Where the page goes. Default: B/compare.html.")] = None,
    as_markdown: AsMarkdown = False,
) -> None:
    """Compare two results folders point by point. Exits 1 on a regression."""
    from warpsweep.cli.compare import compare_folders

    compare_folders(before, after, threshold, metric or [], page, as_markdown=as_markdown)


@app.command()
def history(
    results: ResultsDir = _RESULTS,
    sweep: Sweeps = None,
    metric: Annotated[list[str] | None, typer.Option(help="This one, not each sweep's main metric.")] = None,
    threshold: Annotated[str, typer.Option(help="The smallest change that counts.")] = "5%",
    whole: Annotated[bool, typer.Option("--all", help="List every revision.")] = False,
) -> None:
    """Show each point over its revisions, where it changed, and what differed then."""
    from warpsweep.cli.history import print_history

    print_history(results, _names(sweep), metric or [], threshold, whole=whole)


@app.command()
def clean(
    results: ResultsDir = _RESULTS,
    keep_traces: Annotated[bool, typer.Option("--keep-traces", help="Keep the current points' raw traces.")] = False,
    revisions: Annotated[bool, typer.Option("--revisions", help="Remove old revisions' numbers too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Remove without asking.")] = False,
) -> None:
    """List raw traces and the logs and files of old revisions, and remove them once you agree."""
    from warpsweep.cli.clean import clean_results

    clean_results(results, keep_traces=keep_traces, with_numbers=revisions, agreed=yes)


@app.command()
def doctor(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show what this machine and its cluster offer, and what each gap rules out. Changes nothing."""
    from warpsweep.cli.doctor import print_checks

    print_checks(as_json=as_json)


@app.command()
def inspect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", readable=False)],
    diff: Annotated[bool, typer.Option("--diff", help="Show what makes up the gap between two traces.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="PAGE", help="Also write a page to send to someone.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Explain traces of nsys or torch.profiler, and summarise ncu's CSV or a benchmark's log."""
    from warpsweep.cli.inspect import inspect_difference, inspect_files

    (inspect_difference if diff else inspect_files)(files, as_json=as_json, page=html)


importers = typer.Typer(help="Print another tool's config as one of warpsweep's.", no_args_is_help=True)
app.add_typer(importers, name="import")


@importers.command()
def nvprobe(config: Annotated[Path, typer.Argument(metavar="CONFIG", readable=False)]) -> None:
    """Print the equivalent of an nvprobe config, and name every key that is not carried."""
    from warpsweep.cli.nvprobe import print_imported

    print_imported(config)


def _names(sweeps: list[str] | None) -> list[str]:
    return [name.strip() for names in sweeps or [] for name in names.split(",")]


def main() -> None:
    keep_bytecode()
    arguments, for_snakemake = sys.argv[1:], []
    # Split here, or the first of Snakemake's arguments would be taken for CONFIG.
    if arguments[:1] == ["run"] and "--" in arguments:
        split = arguments.index("--")
        arguments, for_snakemake = arguments[:split], arguments[split + 1 :]
    with exiting_on_errors():
        app(arguments, prog_name="warpsweep", obj=for_snakemake)
