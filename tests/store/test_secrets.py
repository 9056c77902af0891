import gzip
import shutil
import stat

from support.study import ROOT

# Put together here, so that no scanner takes this file for a leak.
IN_SETUP, IN_AXIS, IN_COMMAND, IN_URL, IN_LOGIN = SECRETS = (
    "hf_" + "A1b2C3d4" * 4 + "xy",
    "correct-horse-battery",
    "sk-" + "Zy9Xw8Vu7" * 4,
    "p4ssw0rd-of-the-db",
    "inherited-Qq77-value",
)
CONFIG = f"""
    sweeps:
      a:
        setup: export HF_TOKEN={IN_SETUP}
        command: sh show.sh --api-key {IN_COMMAND} postgres://me:{IN_URL}@db/x {{code}}
        params: {{env.DB_PASSWORD: {IN_AXIS}, env.MAX_TOKENS: 128}}
        grid: {{code: [0, 1]}}
        metrics: {{limit: 'limit=(\\S+)'}}
        repeats: 3
"""
SHOW = """
    echo "$HF_TOKEN $DB_PASSWORD $2 $3 $WANDB_API_KEY" | tee got
    stat -c %a results/jobs/*/private-spec.json > mode
    echo "limit=$MAX_TOKENS"
    exit $4
"""


def leaks(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    contents = {
        path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    }
    return [(path, secret) for path, content in contents.items() for secret in SECRETS if secret.encode() in content]


def test_the_program_gets_its_secrets_and_nothing_stored_or_printed_has_them(study):
    study.environment["WANDB_API_KEY"] = IN_LOGIN
    study.write("show.sh", SHOW)
    printed = study.configure(CONFIG).run(exits=1)
    assert study.lines("got") == [f"{IN_SETUP} {IN_AXIS} {IN_COMMAND} postgres://me:{IN_URL}@db/x {IN_LOGIN}"]
    assert int(study.lines("mode")[0], 8) == stat.S_IRUSR | stat.S_IWUSR
    for command in ("plan", "plan --json", "status", "export --format json", "log code=0", "log code=1"):
        printed += study.warpsweep(*command.split())
    assert [secret for secret in SECRETS if secret in printed] == []
    assert leaks(study.results) + leaks(study.folder / ".snakemake") == []
    (row,) = study.table(metric="limit")
    assert (row["median"], row["env.MAX_TOKENS"]) == ("128.0", "128")

    before = study.plan()
    after = study.configure(CONFIG.replace(IN_SETUP, IN_SETUP[:-1] + "z")).plan()
    assert [state.state for state in before.states.values()] == ["done", "retry"]
    assert [state.state for state in after.states.values()] == ["stale", "stale"]


def test_results_of_format_1_are_masked_when_they_are_shown(study):
    shutil.copytree(ROOT / "tests/data/format-1/results", study.results)
    for path in study.results.rglob("*.json"):
        text = path.read_text().replace('"config_text":"', f'"config_text":"# HF_TOKEN={IN_SETUP}\\n')
        path.write_text(text.replace('"command":["', f'"command":["--api-key","{IN_COMMAND}","'))
    stored = leaks(study.results)
    assert {secret for _, secret in stored} == {IN_SETUP, IN_COMMAND}
    printed = study.warpsweep("report") + study.warpsweep("export", "--format", "json")
    assert "--api-key" in printed
    assert [secret for secret in SECRETS if secret in printed] == []
    assert sorted(leaks(study.results)) == sorted(stored)
