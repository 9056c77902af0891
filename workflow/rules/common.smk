try:
    from warpsweep.workflow.session import Session
except ModuleNotFoundError as error:
    raise SystemExit(
        f"This Snakemake's Python has no module '{error.name}'. In the checkout, type:\n"
        "  make setup && source .venv/bin/activate"
    )

session = Session(workflow)


wildcard_constraints:
    job=session.job_pattern,


def receipts_of_chain(wildcards):
    return session.receipts(wildcards, checkpoints.measure.get)
