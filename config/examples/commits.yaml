# docs/reference/commits.md explains the keys.
# Point `repo` at your own clone, and put your own build and command in.
title: The solver across commits
sweeps:
  solver:
    question: At which of the last commits did the solver become slower?
    git: {repo: ../solver, commits: HEAD~20..HEAD}
    build: make -C {source_dir} O={build_dir}
    command: "{build_dir}/solve {size}"
    grid: {size: [1k, 1M]}

  # Over a long range, build only the commits that are needed to find the change.
  since-the-release:
    question: Which commit since the release changed its speed?
    git: {repo: ../solver, commits: v1.0..HEAD, bisect: true}
    build: make -C {source_dir} O={build_dir}
    command: "{build_dir}/solve 10M"
