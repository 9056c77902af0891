# Google Benchmark, as text or as JSON. Repetitions are samples. Where only aggregates are given, their median counts.
marks: ['"time_unit"', "CPU   Iterations", "CPU Iterations"]
rows:
  # Old versions have no run_type, and tell an aggregate by its name.
  - each: >-
      benchmarks[?real_time && !skipped && (run_type == 'iteration' || !run_type && !ends_with(name, '_mean')
      && !ends_with(name, '_median') && !ends_with(name, '_stddev'))]
    axes: [name]
  - {each: "benchmarks[?aggregate_name == 'median']", axes: {name: run_name}}
  - pattern: |
      (?x) ^ (?P<name> \S (?: (?! _(?:mean|median|stddev|cv)[ ] ) . )*? ) [ ]+ (?P<real_time_ns> [\d.e+]+ ) [ ] [num]?s
      [ ]+ (?P<cpu_time_ns> [\d.e+]+ ) [ ] [num]?s [ ]+ \d+
    axes: [name]
  - pattern: '^(?P<name>\S.*)_median +(?P<real_time_ns>[\d.e+]+) [num]?s +(?P<cpu_time_ns>[\d.e+]+) [num]?s'
    axes: [name]
metrics:
  real_time_ns: {key: "join(' ', [to_string(real_time), time_unit])", unit: ns, take: median, label: real time}
  cpu_time_ns: {key: "join(' ', [to_string(cpu_time), time_unit])", unit: ns, take: median, label: CPU time}
  bytes_per_s: {key: bytes_per_second, unit: B/s, take: median, label: bandwidth}
  items_per_s: {key: items_per_second, unit: items/s, take: median, label: item rate}
labels: {name: benchmark}
failed:
  - {key: "benchmarks[?error_occurred].join(': ', [name, error_message]) | [0]", reason: "The benchmark failed: {}"}
  - {pattern: '^\S.* ERROR OCCURRED: .*', reason: "The benchmark failed: {}"}
notes:
  - {pattern: 'CPU scaling is enabled|"cpu_scaling_enabled": true', reason: Google Benchmark warns that CPU scaling is on.}
