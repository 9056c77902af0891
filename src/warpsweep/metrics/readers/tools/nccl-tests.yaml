# all_reduce_perf and its siblings, from NVIDIA/nccl-tests and its ports.
marks: [out-of-place]
rows:
  # A launcher may put the rank before a line, and NCCL_DEBUG may break into one.
  # Older versions lack the operation or the root. Newer ones can add four times for each half, and a timestamp.
  pattern: |
    (?x) ^ (?: [ ]* \S+: | \[[^\]\n]*\] )? [ ]* (?P<size>\d+) [ ]+ \d+ [ ]+ (?P<type>[a-z]\w*)
    (?: [ ]+ (?P<op>[a-z]+) )? (?: [ ]+ (?: -1 | (?P<root>\d+) ) )?
    (?: [^\n]* NCCL[ ] [^\n]* \n (?: [ ]* \S+: | \[[^\]\n]*\] )? )*
    [ ]+ (?P<time_us>\S+) [ ]+ (?P<algbw>\S+) [ ]+ (?P<busbw>\S+) [ ]+ (?: N/A | [\d.e+-]+ ) (?: (?: [ ]+ [\d.e+]+ ){4} )?
    (?: [^\n]* NCCL[ ] [^\n]* \n (?: [ ]* \S+: | \[[^\]\n]*\] )? )*
    [ ]+ (?P<in_place_time_us>\S+) [ ]+ (?P<in_place_algbw>\S+) [ ]+ (?P<in_place_busbw>\S+) [ ]+ (?: N/A | [\d.e+-]+ )
    (?: (?: [ ]+ [\d.e+]+ ){4} )? (?: [ ]+ \d{4}-\S+ [ ] \S+ )? [ \t]* $
  axes: [size, type, op, root]
# Sizes below one element all print as 0, and -N repeats the table. Versions with a column `res` print milliseconds.
metrics:
  busbw: {unit: GB/s, take: median, label: bus bandwidth}
  algbw: {unit: GB/s, take: median, label: algorithm bandwidth}
  time_us: {unit: us, take: median, printed_in: {ms: 'busbw +res\b'}, label: operation time}
  in_place_busbw: {unit: GB/s, take: median, label: in-place bus bandwidth}
  in_place_algbw: {unit: GB/s, take: median, label: in-place algorithm bandwidth}
  in_place_time_us: {unit: us, take: median, printed_in: {ms: 'busbw +res\b'}, label: in-place operation time}
  avg_busbw: {pattern: 'Avg bus bandwidth *: *(\S+)', unit: GB/s, label: average bus bandwidth}
labels: {size: message size, type: data type, op: operation, root: root}
size_axes: [size]
invalid:
  - {pattern: 'Out of bounds values *: *[1-9]\d*', reason: "nccl-tests found wrong values ({})."}
failed:
  - {pattern: 'Test (?:NCCL|CUDA|HIP) failure.*', reason: "nccl-tests stopped: {}"}
  - {pattern: 'Avg bus bandwidth.* FAILED', reason: "The bandwidth is below NCCL_TESTS_MIN_BW ({})."}
  - {missing: Avg bus bandwidth, reason: "The output of nccl-tests is cut short: it lacks the average bus bandwidth."}
  - pattern: 'Avg bus bandwidth(?s:.*?)Avg bus bandwidth'
    reason: The output holds several tests, whose rows cannot be told apart. Run one test in each point.
