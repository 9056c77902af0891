# What LAMMPS prints, or its log. Of several `run` commands, the last counts.
marks: ["LAMMPS (", "Loop time of"]
files: ["log.*", "*.log", "*.out", "*.txt"]
metrics:
  timesteps_per_s: {pattern: '^Performance:.* (\S+) timesteps/s', unit: timesteps/s, label: step rate}
  ns_per_day: {pattern: '^Performance: (\S+) ns/day', unit: ns/day, better: higher, label: simulation rate}
  tau_per_day: {pattern: '^Performance: (\S+) tau/day', unit: tau/day, better: higher, label: simulation rate in tau}
  # A minimisation has a loop time too, and no performance.
  loop_s: {pattern: '^Loop time of (\S+) on .*\s+Performance:', unit: s, label: loop time}
  atoms: {pattern: '^Loop time of .* with (\d+) atoms\s+Performance:', label: atoms}
  atom_steps_per_s: {formula: atoms * timesteps_per_s, unit: steps/s, label: atom-step rate}
failed:
  - {pattern: '^ERROR(?: on proc \d+)?: .*', reason: "LAMMPS stopped: {}"}
  - {missing: '^Total wall time', reason: "The output of LAMMPS is cut short: it lacks the total wall time."}
notes:
  - {pattern: '^Performance:(?s:.*?)^Performance:', reason: "The input has several runs, and these numbers are the last one's."}
  - {pattern: '^Dangerous builds = [1-9]\d*', reason: "LAMMPS may have missed neighbours ({})."}
