# The result file of `vllm bench serve`.
marks: ['"request_throughput"']
files: ["*.json"]
hint: "Run it with --save-result --result-dir {run_dir}."
metrics:
  output_tokens_per_s: {key: output_throughput, unit: tokens/s}
  total_tokens_per_s: {key: total_token_throughput, unit: tokens/s}
  req_per_s: {key: request_throughput, unit: requests/s}
  # Some versions have a colon in this key.
  goodput_req_per_s: {key: 'request_goodput || "request_goodput:"', unit: requests/s}
  mean_ttft_ms: {key: mean_ttft_ms, unit: ms}
  median_ttft_ms: {key: median_ttft_ms, unit: ms}
  p90_ttft_ms: {key: p90_ttft_ms, unit: ms}
  p95_ttft_ms: {key: p95_ttft_ms, unit: ms}
  p99_ttft_ms: {key: p99_ttft_ms, unit: ms}
  # Where no request has a second token, these are 0 or NaN.
  mean_tpot_ms: {key: "[mean_tpot_ms][?@ > `0`]", unit: ms}
  median_tpot_ms: {key: "[median_tpot_ms][?@ > `0`]", unit: ms}
  p90_tpot_ms: {key: "[p90_tpot_ms][?@ > `0`]", unit: ms}
  p95_tpot_ms: {key: "[p95_tpot_ms][?@ > `0`]", unit: ms}
  p99_tpot_ms: {key: "[p99_tpot_ms][?@ > `0`]", unit: ms}
  mean_itl_ms: {key: "[mean_itl_ms][?@ > `0`]", unit: ms}
  median_itl_ms: {key: "[median_itl_ms][?@ > `0`]", unit: ms}
  p90_itl_ms: {key: "[p90_itl_ms][?@ > `0`]", unit: ms}
  p95_itl_ms: {key: "[p95_itl_ms][?@ > `0`]", unit: ms}
  p99_itl_ms: {key: "[p99_itl_ms][?@ > `0`]", unit: ms}
  mean_e2el_ms: {key: mean_e2el_ms, unit: ms}
  median_e2el_ms: {key: median_e2el_ms, unit: ms}
  p90_e2el_ms: {key: p90_e2el_ms, unit: ms}
  p95_e2el_ms: {key: p95_e2el_ms, unit: ms}
  p99_e2el_ms: {key: p99_e2el_ms, unit: ms}
  completed: {key: completed}
  duration_s: {key: duration, unit: s}
failed:
  - {key: "completed == `0`", reason: No request was completed.}
notes:
  - key: "failed > `0` || completed < num_prompts"
    reason: "Some requests failed, and the latencies leave those out."
