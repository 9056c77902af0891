# The result file of `vllm bench serve`.
marks: ['"request_throughput"']
files: ["*.json"]
hint: "Run it with --save-result --result-dir {run_dir}."
metrics:
  output_tokens_per_s: {key: output_throughput, unit: tokens/s, label: output throughput}
  total_tokens_per_s: {key: total_token_throughput, unit: tokens/s, label: total throughput}
  req_per_s: {key: request_throughput, unit: requests/s, label: request throughput}
  # Some versions have a colon in this key.
  goodput_req_per_s: {key: 'request_goodput || "request_goodput:"', unit: requests/s, label: goodput}
  mean_ttft_ms: {key: mean_ttft_ms, unit: ms, label: mean time to first token}
  median_ttft_ms: {key: median_ttft_ms, unit: ms, label: median time to first token}
  p90_ttft_ms: {key: p90_ttft_ms, unit: ms, label: p90 time to first token}
  p95_ttft_ms: {key: p95_ttft_ms, unit: ms, label: p95 time to first token}
  p99_ttft_ms: {key: p99_ttft_ms, unit: ms, label: p99 time to first token}
  # Where no request has a second token, these are 0 or NaN.
  mean_tpot_ms: {key: "[mean_tpot_ms][?@ > `0`]", unit: ms, label: mean time per output token}
  median_tpot_ms: {key: "[median_tpot_ms][?@ > `0`]", unit: ms, label: median time per output token}
  p90_tpot_ms: {key: "[p90_tpot_ms][?@ > `0`]", unit: ms, label: p90 time per output token}
  p95_tpot_ms: {key: "[p95_tpot_ms][?@ > `0`]", unit: ms, label: p95 time per output token}
  p99_tpot_ms: {key: "[p99_tpot_ms][?@ > `0`]", unit: ms, label: p99 time per output token}
  mean_itl_ms: {key: "[mean_itl_ms][?@ > `0`]", unit: ms, label: mean inter-token latency}
  median_itl_ms: {key: "[median_itl_ms][?@ > `0`]", unit: ms, label: median inter-token latency}
  p90_itl_ms: {key: "[p90_itl_ms][?@ > `0`]", unit: ms, label: p90 inter-token latency}
  p95_itl_ms: {key: "[p95_itl_ms][?@ > `0`]", unit: ms, label: p95 inter-token latency}
  p99_itl_ms: {key: "[p99_itl_ms][?@ > `0`]", unit: ms, label: p99 inter-token latency}
  mean_e2el_ms: {key: mean_e2el_ms, unit: ms, label: mean end-to-end latency}
  median_e2el_ms: {key: median_e2el_ms, unit: ms, label: median end-to-end latency}
  p90_e2el_ms: {key: p90_e2el_ms, unit: ms, label: p90 end-to-end latency}
  p95_e2el_ms: {key: p95_e2el_ms, unit: ms, label: p95 end-to-end latency}
  p99_e2el_ms: {key: p99_e2el_ms, unit: ms, label: p99 end-to-end latency}
  completed: {key: completed, label: completed requests}
  duration_s: {key: duration, unit: s, label: duration}
failed:
  - {key: "completed == `0`", reason: No request was completed.}
notes:
  - key: "failed > `0` || completed < num_prompts"
    reason: "Some requests failed, and the latencies leave those out."
