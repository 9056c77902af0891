import pytest
from support.repositories import commit, git, repository

from warpsweep.errors import InputError
from warpsweep.planning.commits import axis


@pytest.fixture
def solver(study):
    return study.folder.parent / "solver"


@pytest.fixture
def hashes(solver):
    return repository(solver, [{}] * 4, subjects={2: b"Caf\xe9\n\nIn Latin-1."})


def sweep_of(study, key, more="", command="cat {source_dir}/f"):
    return study.configure(f"sweeps: {{a: {{git: {key}, command: '{command}', {more}}}}}").plan().study.sweeps[0]


def commits_of(study, commits):
    return [point.params["commit"] for point in sweep_of(study, f"{{repo: ../solver, commits: {commits}}}").points]


def test_a_range_starts_with_its_base_and_a_list_keeps_its_order(study, solver, hashes):
    assert commits_of(study, "v1.0..main") == hashes
    assert commits_of(study, "'HEAD~1..'") == hashes[2:]
    assert commits_of(study, f"[main, v1.0, {hashes[1][:9]}, HEAD]") == [hashes[3], hashes[0], hashes[1]]
    sweep = sweep_of(study, "{repo: ../solver, commits: v1.0..main}")
    assert {point.baseline for point in sweep.points} == {sweep.points[0].id}
    assert sweep.label(sweep.points[1]) == f"commit={hashes[1][:8]}"
    described = [(found.parent, found.date, found.subject[:3]) for found in sweep.commits.listed]
    assert described[:3] == [
        ("", "2023-11-14", "Cha"),
        (hashes[0], "2023-11-15", "Cha"),
        (hashes[1], "2023-11-16", "Caf"),
    ]


def test_a_range_follows_first_parents_from_where_the_branch_left(study, solver, hashes):
    git(solver, "checkout", "-q", "-b", "feature", hashes[1])
    on_branch = commit(solver, {"f": "1"})
    assert commits_of(study, "main..feature") == [hashes[1], on_branch]
    git(solver, "checkout", "-q", "main")
    git(solver, "merge", "-q", "--no-ff", "-m", "Merge", "feature")
    assert commits_of(study, "v1.0..main") == [*hashes, git(solver, "rev-parse", "main")]


def test_other_keys_take_refs(study, hashes):
    more = "baseline: {commit: main}, exclude: {commit: main~1}, overrides: {where: {commit: v1.0}, repeats: 9}"
    points = sweep_of(study, "{repo: ../solver, commits: v1.0..main}", more).points
    assert [point.params["commit"] for point in points] == [hashes[0], hashes[1], hashes[3]]
    assert (points[0].baseline, points[0].goal.repeats) == (points[2].id, 9)


def test_the_default_is_the_repository_around_the_study_even_in_a_git_hook(study, solver, hashes, monkeypatch):
    own = repository(study.folder.parent, [{"f": "own"}])
    monkeypatch.setenv("GIT_DIR", str(solver / ".git"))
    assert [point.params["commit"] for point in sweep_of(study, "{commits: HEAD}").points] == own
    with pytest.raises(InputError, match="config is not a git repository, but a folder of"):
        sweep_of(study, "{repo: config, commits: HEAD}")


@pytest.mark.parametrize(
    ("key", "more", "message"),
    [
        ("{repo: ../solver, commits: v9..main}", "", "line 1: sweeps.a.git.commits: ../solver has no commit, branch or tag 'v9'"),
        ("{repo: ../solver, commits: --all}", "", "has no commit, branch or tag '--all'"),
        ("{repo: ../solver, commits: main..v1.0}", "", r"holds no commit. Did you mean v1.0..main\?"),
        ("{repo: ../solver, commits: v1.0...main}", "", "two dots, as in v1.0..main"),
        ("{repo: ../solver, commits: []}", "", "at least one entry"),
        ("{repo: ../absent, commits: main}", "", "there is no folder ../absent"),
        ("{repo: config, commits: main}", "", "config is not a git repository"),
        ("{repo: ../solver, commits: main}", "grid: {commit: [a, b]}", "gives the axis 'commit'"),
        ("{repo: ../solver, commits: main}", "params: {source_dir: x}", "gives the placeholder"),
        ("{repo: ../solver, commits: main}", "setup: export PYTHONPATH=$source_dir", "cannot use {source_dir}"),
        ("{repo: ../solver, commits: main}", "params: {env.PYTHONPATH: '{source_dir}'}", "cannot use {source_dir}"),
        ("{repo: ../solver, commits: main~1..main}", "baseline: {commit: v1.0}", "'v1.0' is not among the commits"),
    ],
)  # fmt: skip
def test_mistakes(study, hashes, key, more, message):
    with pytest.raises(InputError, match=message):
        sweep_of(study, key, more)


def test_a_sweep_must_use_its_commits(study, hashes):
    with pytest.raises(InputError, match="every commit would measure the same code"):
        sweep_of(study, "{repo: ../solver, commits: v1.0..main}", command="../solver/solve")


def test_the_limit(study, hashes, monkeypatch):
    monkeypatch.setattr(axis, "MAX_COMMITS", 3)
    assert commits_of(study, "main~2..main") == hashes[1:]
    with pytest.raises(InputError, match="limit of 3 commits"):
        commits_of(study, "v1.0..main")


@pytest.mark.parametrize(("flag", "message"), [("--depth=2", "shallow clone"), ("--filter=blob:none", "partial clone")])
def test_a_clone_that_lacks_history(study, solver, flag, message):
    repository(solver, [{"f": "1"}, {"f": "2"}])
    git(solver, "config", "uploadpack.allowFilter", "true")
    git(solver, "commit", "-q", "--allow-empty", "-m", "Later")
    git(study.folder, "clone", "-q", flag, solver.as_uri(), "later")
    with pytest.raises(InputError, match=f"later is a {message}"):
        sweep_of(study, "{repo: later, commits: HEAD~2..HEAD}")


def test_a_submodule_that_the_clone_lacks(study, solver, hashes):
    repository(library := solver.with_name("library"), [{"f": "1"}])
    git(solver, "submodule", "-q", "add", library, "lib")
    commit(solver, {})
    git(study.folder, "clone", "-q", solver, "clone")
    with pytest.raises(InputError, match=r"needs the submodule lib at .* `git submodule update"):
        sweep_of(study, "{repo: clone, commits: main}")
    assert sweep_of(study, "{repo: clone, commits: main, submodules: false}").points


def test_without_git_the_names_are_free(study):
    config = "sweeps: {a: {command: 'echo {commit} {source_dir}', grid: {commit: [a, b]}, params: {source_dir: x}}}"
    sweep = study.configure(config).plan().study.sweeps[0]
    assert [point.params for point in sweep.points] == [{"commit": name, "source_dir": "x"} for name in "ab"]
    assert sweep.commits is None
