# hyperfine 1 and 2, as text or with --export-json. Only the JSON gives the median and each run's time.
marks: ['"times": [', '"times":[', '"time_wall_clock"', "Time (mean ", "Time (abs ", "\n  Wall Time  "]
rows:
  - {each: results, axes: {command: name || command}}
  # --show-output puts the command's own lines before the times.
  - pattern: |
      (?x) ^ Benchmark [ ] \#?\d+: [ ] (?P<command>.*) \n (?: (?! Benchmark [ ] \#?\d ) .* \n )*?
      [ ]+ Time [ ] \([^)]*\): [ ]+ (?P<mean_s>[\d.]+) .* User: [ ] (?P<user_s>[\d.]+) .* System: [ ] (?P<system_s>[\d.]+)
      (?: .* \n [ ]+ Range [ ] \([^)]*\): [ ]+ (?P<min_s>[\d.]+) [ ] \S+ [ ] … [ ]+ (?P<max_s>[\d.]+) )?
    axes: [command]
  - pattern: |
      (?x) ^ Benchmark [ ] \d+: [ ] (?P<command>.*) [ ] \(\d+ [ ] runs?\) \n (?: [ ] .* \n )*?
      [ ]+ Wall [ ] Time [ ]+ (?P<mean_s>[\d.]+) (?: .* [ ] (?P<min_s>[\d.]+) [ ] \S+ [ ]+ … [ ]+ (?P<max_s>[\d.]+) )?
    axes: [command]
metrics:
  median_s: {key: "times || measurements[].time_wall_clock.value", take: median, unit: s, label: median time}
  mean_s: {key: mean || summary.time_wall_clock.mean, unit: s, label: mean time}
  min_s: {key: min || summary.time_wall_clock.min, unit: s, label: shortest time}
  max_s: {key: max || summary.time_wall_clock.max, unit: s, label: longest time}
  user_s: {key: user || summary.time_user.mean, unit: s, label: user time}
  system_s: {key: system || summary.time_system.mean, unit: s, label: system time}
labels: {command: command}
failed:
  # With --ignore-failure, hyperfine times a command that fails.
  - key: "results[?exit_codes[?@ != `0`] || measurements[?exit_code != `0`]].command | [0]"
    reason: "The command '{}' failed under hyperfine."
  - {pattern: 'Ignoring non-zero exit code|Command terminated with non-zero exit code', reason: A command failed under hyperfine.}
