"""Titles, questions and labels reach the results folder, and change nothing that is measured."""

import pytest
from support.findings import sweep_of
from support.records import plant, real_study

from warpsweep.errors import InputError
from warpsweep.model.labels import Labels
from warpsweep.plugins import READERS, WORKLOADS
from warpsweep.report.stamp import digest_of

PLAIN = """
sweeps:
  own:
    command: echo {label} {title} {n}
    grid: {label: [a, b], title: t, n: [1k, 2k]}
    metrics: {question: {pattern: 'q=(\\S+)'}}
    cases: {x: {}, y: {metrics: {}}}
  table: {command: cat t.csv, rows: {axes: [size]}}
  served: {command: bench, reader: vllm}
  built-in: {workload: search, params: {gpus: 0}}
"""
WORDED = """
title: "  A <b>study</b>  "
sweeps:
  own:
    question: >
      Does it
      matter?
    labels: {label: variant, n=1k: the small input, wall_s: run time}
    command: echo {label} {title} {n}
    grid: {label: [a, b], title: t, n: [1k, 2k]}
    metrics: {question: {pattern: 'q=(\\S+)', label: score}}
    cases: {x: {}, y: {metrics: {question: {label: score}}}}
  table: {command: cat t.csv, rows: {axes: [size]}, metrics: {time_us: {label: copy time}}}
  served: {command: bench, reader: vllm, metrics: {p99_ttft_ms: {label: tail latency}}}
  built-in: {workload: search, params: {gpus: 0}, metrics: {gpu_bytes: {label: footprint}}}
"""


def test_words_change_no_point_and_no_goal_but_redraw_the_report(study):
    results = plant(study, PLAIN, lambda _: [])
    plain, worded = results.study(), study.configure(WORDED).plan().study
    for before, after in zip(plain.sweeps, worded.sweeps, strict=True):
        assert before.model_dump(exclude={"labels", "question"}) == after.model_dump(exclude={"labels", "question"})
    assert digest_of(results, plain) != digest_of(results, worded.model_copy(update={"configs": plain.configs}))


def test_the_results_folder_keeps_the_words(study):
    results = plant(study, WORDED, lambda _: [])
    own = sweep_of(results, "own")
    assert (results.study().title, own.sweep.question) == ("A <b>study</b>", "Does it matter?")
    assert [own.labels.heading(name) for name in ("label", "question", "wall_s", "n", "gpus")] == [
        *("Variant", "Score", "Run time", "n", "GPUs")
    ]
    assert own.labels.of_value("n", 1000) == "the small input"
    served, built_in = (sweep_of(results, name).labels for name in ("served", "built-in"))
    assert (served.of("p99_ttft_ms"), served.heading("p99_itl_ms")) == ("tail latency", "p99 inter-token latency")
    assert (built_in.of("gpu_bytes"), built_in.of("search_s")) == ("footprint", "search time")


def test_a_column_with_only_a_label_is_read_beside_the_listed_ones(study):
    config = "sweeps: {a: {command: cat t.csv, rows: {axes: [n]}, metrics: {t: {unit: s}, bw: {label: bandwidth}}}}"
    (point,) = study.configure(config).plan().study.sweeps[0].points
    assert [metric.name for metric in point.goal.metrics] == ["t", "bw"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("labels: {sise: x}", "'sise' is not an axis or a metric. Did you mean 'size'"),
        ("metrics: {sise: {label: x}}", "'sise' is not an axis or a metric"),
        ("labels: {size: ' '}", "some text is needed"),
        ("labels: {cache=cld: x}", "cld"),
        (f"labels: {{size: {'x' * 61}}}", "the limit is 60"),
        ("question: [a, b]", "text is needed"),
    ],
)
def test_a_mistake_is_named(study, keys, message):
    with pytest.raises(InputError, match=message):
        study.configure(f"sweeps: {{a: {{command: 'echo {{size}}', grid: {{size: [1, 2]}}, {keys}}}}}").plan()


def test_what_is_built_in_has_labels():
    for workload in (plugin.value for plugin in WORKLOADS.usable() if plugin.is_built_in):
        assert all(map(Labels(workload.labels).get, vars(workload.params())))
    for reader in (plugin.value for plugin in READERS.usable() if plugin.module.startswith("warpsweep.metrics.")):
        assert reader.labels
        assert all(map(Labels(reader.labels).get, [*reader.axes, *reader.metrics]))


def test_a_study_that_was_stored_without_labels_gets_its_workloads(tmp_path):
    assert sweep_of(real_study("cta-study", tmp_path)).labels.heading("backward_s") == "Backward time"
