try:
    from warpsweep.workflow.answers import Answers
    from warpsweep.workflow.invocation import Invocation
except ModuleNotFoundError as error:
    raise SystemExit(
        f"This Snakemake's Python has no module '{error.name}'. In the checkout, type:\n"
        "  make setup && source .venv/bin/activate"
    )

invocation = Invocation(workflow)
ask = Answers(invocation)


wildcard_constraints:
    job=ask.job_pattern,


def receipts_of_chain(wildcards):
    return ask.receipts(wildcards, checkpoints.measure.get)
