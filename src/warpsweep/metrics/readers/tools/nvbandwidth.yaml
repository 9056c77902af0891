# NVIDIA/nvbandwidth, as text or with --json. What `row` and `column` stand for depends on the test.
marks: [nvbandwidth Version, GPU(column), '"nvbandwidth"']
rows:
  # A matrix is named by the SUM line below it.
  - pattern: |
      (?x) ^ [ ]? (?P<row>\d+) (?: [ ]+ (?P<gb_per_s> [\d.]+ | N/A ) )+ [ ]* $
      (?= (?: \n [ ]? \d.* )* \n+ SUM [ ] (?P<test> (?!\S*latency) \S+ ) )
    axes: [test, row, column]
  - pattern: |
      (?x) ^ [ ]? (?P<row>\d+) (?: [ ]+ (?P<latency_ns> [\d.]+ | N/A ) )+ [ ]* $
      (?= (?: \n [ ]? \d.* )* \n+ SUM [ ] (?P<test> \S*latency\S* ) )
    axes: [test, row, column]
  - {pattern: '^SUM (?P<test>(?!\S*latency)\S+) (?P<sum_gb_per_s>\S+)', axes: [test]}
  # For a test that has both directions and their total, the JSON runs three matrices into one, and sums the last.
  - each: ["nvbandwidth.testcases[?!contains(bandwidth_description || '', ' Total ')]", bandwidth_matrix, value]
    axes: {test: parent.parent.name, row: parent.index, column: index}
  - each: "nvbandwidth.testcases[?!contains(name, 'latency')]"
    axes: {test: "contains(bandwidth_description || '', ' Total ') && join('_', [name, 'total']) || name"}
metrics:
  gb_per_s: {key: "[@][?value && !contains(parent.parent.name, 'latency')].value | [0]", unit: GB/s, label: bandwidth}
  sum_gb_per_s: {key: sum, unit: GB/s, label: summed bandwidth}
  latency_ns: {key: "[@][?value && contains(parent.parent.name, 'latency')].value | [0]", unit: ns, label: latency}
labels: {test: test, row: row, column: column}
invalid:
  - {pattern: 'Invalid value when checking the pattern.*', reason: "nvbandwidth copied wrong data: {}"}
failed:
  - {pattern: '\[CUDA_ERROR\w+\].*|\[cudaError\w+\].*|^ERROR: .*', reason: "nvbandwidth stopped: {}"}
  - {key: "nvbandwidth.error || (nvbandwidth.testcases[].error | [0])", reason: "nvbandwidth stopped: {}"}
  - {pattern: '^Running (\S+)\.$(?!\nWaiv|(?s:.*?)^SUM )', reason: "The output is cut short, in the test {}."}
notes:
  - key: "nvbandwidth.testcases[?contains(bandwidth_description || '', ' Total ')].name | [0]"
    reason: "The JSON gives only the sum of tests such as {}. The text output has each pair of GPUs."
