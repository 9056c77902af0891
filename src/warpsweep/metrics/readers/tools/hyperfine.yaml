# hyperfine, as text or with --export-json. Only the JSON gives the median and each run's time.
marks: ['"times": [', '"times":[', "Time (mean ", "Time (abs "]
rows:
  - {each: results, axes: [command]}
  - pattern: |
      (?x) ^ Benchmark [ ] \#?\d+: [ ] (?P<command>.*) \n [ ]+ Time [ ] \([^)]*\): [ ]+ (?P<mean_s>[\d.]+)
      .* User: [ ] (?P<user_s>[\d.]+) .* System: [ ] (?P<system_s>[\d.]+)
      (?: .* \n [ ]+ Range [ ] \([^)]*\): [ ]+ (?P<min_s>[\d.]+) [ ] \S+ [ ] … [ ]+ (?P<max_s>[\d.]+) )?
    axes: [command]
metrics:
  median_s: {key: times, take: median, unit: s}
  mean_s: {key: mean, unit: s}
  min_s: {key: min, unit: s}
  max_s: {key: max, unit: s}
  user_s: {key: user, unit: s}
  system_s: {key: system, unit: s}
failed:
  # With --ignore-failure, hyperfine times a command that fails.
  - {key: "results[?exit_codes[?@ != `0`]].command | [0]", reason: "The command '{}' failed under hyperfine."}
  - {pattern: 'Ignoring non-zero exit code|Command terminated with non-zero exit code', reason: A command failed under hyperfine.}
