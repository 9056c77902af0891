# What `gmx mdrun` prints, or its md.log.
marks: ["gmx mdrun", "(ns/day)"]
metrics:
  # Version 4, and later ones under GMX_DETAILED_PERF_STATS, put two other columns first.
  ns_per_day:
    pattern: '(?:^ +\(ns/day\).*\nPerformance:|Flops\) +\(ns/day\).*\nPerformance: +\S+ +\S+) +(\S+)'
    unit: ns/day
    better: higher
    label: simulation rate
  mdrun_s: {pattern: '^ +Time: +\S+ +(\S+)', unit: s, label: mdrun time}
  core_s: {pattern: '^ +Time: +(\S+)', unit: s, label: core time}
failed:
  # A log that was appended to holds earlier runs too. Only the last one counts.
  - {pattern: '^Fatal error:\n(.+)(?!(?s:.*)^Performance:)', reason: "GROMACS stopped: {}"}
  - {pattern: '^Started mdrun(?!(?s:.*)^Performance:)', reason: "The log is cut short: mdrun has not finished."}
  - {missing: '^Performance: +\S+ +\S', reason: "mdrun gave no performance: it has not finished, or ran no dynamics."}
notes:
  - {pattern: LINCS WARNING, reason: "GROMACS gave LINCS warnings, so the system may be unstable."}
  - {pattern: 'Received the \w+ signal', reason: "mdrun was stopped early by a signal."}
