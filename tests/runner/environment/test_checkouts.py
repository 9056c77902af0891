from support.repositories import commit, git, repository

from warpsweep.cli.clean import clean_results


def medians(study, *axes):
    return {tuple(row[axis] for axis in axes): float(row["median"]) for row in study.table(metric="n")}


def states(study, **options):
    return [state.state for state in study.plan(**options).states.values()]


def test_each_commit_is_built_once_and_one_that_does_not_build_is_a_gap(study):
    solver = study.folder.parent / "solver"
    makefile = "solve:\n\techo built >> \"$$COUNT\"\n\t{}\n\techo 'echo n={}' > solve\n"
    hashes = repository(solver, [{"Makefile": makefile.format("false" if n == 2 else "true", n)} for n in (1, 2, 3)])
    (solver / "Makefile").write_text("Work in progress.")
    before = (git(solver, "status", "--porcelain"), git(solver, "for-each-ref"), git(solver, "worktree", "list"))
    study.environment |= {"COUNT": str(study.folder / "builds"), "GIT_DIR": str(solver / ".git")}
    study.configure("""
        sweeps:
          a:
            git: {repo: ../solver, commits: v1.0..main}
            build: make -C {source_dir}
            command: sh {source_dir}/solve {size}
            grid: {size: [1, 2]}
            metrics: {n: 'n=(\\d+)'}
            repeats: 1
            warmup: 0
    """)
    assert "The build exited with code 2" in study.measure()
    assert medians(study, "commit") == {(hashes[0],): 1, (hashes[2],): 3}
    assert len(study.lines("builds")) == 3
    assert before == (
        git(solver, "status", "--porcelain"),
        git(solver, "for-each-ref"),
        git(solver, "worktree", "list"),
    )
    assert (solver / "Makefile").read_text() == "Work in progress."
    assert states(study) == ["done", "done", "gap", "gap", "done", "done"]
    assert states(study, retry_all=True).count("retry") == 2

    # The branch moves to a commit that does not build. At the end of a range, that is a failure.
    commit(solver, {"Makefile": makefile.format("false", 4)})
    study.measure(exits=1)
    assert len(study.lines("builds")) == 4
    assert states(study)[-2:] == ["retry", "retry"]


def test_a_checkouts_makefile_may_read_an_axis(study):
    repository(study.folder / "solver", [{"Makefile": "solve:\n\techo 'echo n=$(block)' > solve\n"}])
    study.configure("""
        sweeps:
          a:
            git: {repo: solver, commits: main}
            build: {shell: 'make -C "$source_dir"'}
            shell: sh "$source_dir/solve"
            grid: {block: [32, 64]}
            metrics: {n: 'n=(\\d+)'}
            repeats: 1
            warmup: 0
    """).measure()
    assert medians(study, "block") == {("32",): 32, ("64",): 64}

    clean_results(study.results, keep_traces=False, with_numbers=False, agreed=True)
    assert not any(path.is_dir() for path in (study.results / "cache/builds").iterdir())
    assert states(study) == ["done", "done"]


def test_submodules_are_at_the_commits_own_version_without_their_origin(study, tmp_path):
    inner, library, solver = (tmp_path / name for name in ("inner", "library", "solver"))
    versions = repository(inner, [{"value": "n=1"}, {"value": "n=2"}])
    repository(library, [{}])
    repository(solver, [{"solve.sh": "cat 'third party/lib/inner/value'"}])
    git(library, "submodule", "-q", "add", inner, "inner")
    commit(library, {})
    git(solver, "submodule", "-q", "add", library, "third party/lib")
    git(solver, "submodule", "-q", "update", "--init", "--recursive")
    first = commit(solver, {})
    git(solver / "third party/lib/inner", "checkout", "-q", versions[0])
    commit(solver / "third party/lib", {})
    second = commit(solver, {})
    for origin in (inner, library):
        origin.rename(origin.with_suffix(".gone"))
    study.write("solve.sh", "echo n=99")
    output = study.configure("""
        sweeps:
          a:
            git: {repo: ../solver, commits: main~1..main}
            workdir: "{source_dir}"
            command: sh solve.sh
            metrics: {n: 'n=(\\d+)'}
            repeats: 1
            warmup: 0
    """).measure()
    assert medians(study, "commit") == {(first,): 2, (second,): 1}
    assert "never mention" not in output
    study.write("solve.sh", "echo n=100")
    assert states(study) == ["done", "done"]


def test_a_package_from_the_working_tree_is_not_measured_under_a_commits_name(study):
    repository(study.folder, [{"solver/__init__.py": "", "solver/__main__.py": "print('n=1')"}])
    study.write("solver/__main__.py", "print('n=99')")
    study.configure("""
        sweeps:
          a:
            git: {commits: main}
            cases:
              working-tree: env PYTHONPATH={source_dir} python -m solver
              checkout: env PYTHONPATH={source_dir} python -P -m solver
            metrics: {n: 'n=(\\d+)'}
            repeats: 1
    """)
    assert "Python imported solver from" in study.measure(exits=1)
    assert study.by("case") == {"working-tree": "invalid", "checkout": "ok"}
    assert medians(study, "case") == {("checkout",): 1}
