"""Real benchmarks from a config alone. The tables must have what each tool itself has written."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.tools import need, need_program

pytestmark = pytest.mark.slow


def measure(study, sweep):
    study.configure(f"defaults: {{repeats: 1, warmup: 0}}\nsweeps:\n  a: {sweep}").measure()


def medians(study, metric, axis):
    return {row[axis]: float(row["median"]) for row in study.table(metric=metric)}


def written(study):
    (path,) = study.results.glob("points/**/out.json")
    return json.loads(path.read_text())


def test_fio(study):
    need_program("fio")
    measure(
        study,
        """
    command: >-
      fio --name=mixed --rw=randrw --size=2M --directory={run_dir} --unlink=1
      --output-format=json --output={run_dir}/out.json
    reader: fio""",
    )
    (job,) = written(study)["jobs"]
    assert medians(study, "iops", "op") == {op: job[op]["iops"] for op in ("read", "write")}
    assert medians(study, "kib_per_s", "op") == {op: job[op]["bw"] for op in ("read", "write")}


def test_lammps(study):
    need_program("lmp")
    study.write(
        "in.melt",
        """
        lattice fcc 0.8442
        region box block 0 5 0 5 0 5
        create_box 1 box
        create_atoms 1 box
        mass 1 1.0
        velocity all create 1.44 1
        pair_style lj/cut 2.5
        pair_coeff 1 1 1.0 1.0
        fix 1 all nve
        run 50
        """,
    )
    measure(study, "{command: lmp -in in.melt -log none, reader: lammps}")
    (log,) = study.logs()
    found = {row["metric"]: float(row["median"]) for row in study.table()}
    assert found["timesteps_per_s"] == float(re.search(r"(\S+) timesteps/s", log)[1])
    assert (found["atoms"], found["loop_s"]) == (500, float(re.search(r"Loop time of (\S+)", log)[1]))


def test_google_benchmark(study):
    source = study.write(
        "bench.cc",
        """
        #include <benchmark/benchmark.h>
        static void count(benchmark::State& state) {
          for (auto _ : state) for (long i = 0; i < state.range(0); i++) benchmark::DoNotOptimize(i);
        }
        BENCHMARK(count)->Arg(8)->Arg(4096)->Iterations(100)->Unit(benchmark::kMicrosecond);
        BENCHMARK_MAIN();
        """,
    )
    need_program("g++")
    need("Google Benchmark", Path("/usr/include/benchmark/benchmark.h").exists())
    subprocess.run(["g++", source, "-lbenchmark", "-pthread", "-o", study.folder / "bench"], check=True)
    measure(study, '{command: "./bench --benchmark_out={run_dir}/out.json", reader: google-benchmark}')
    expected = {row["name"]: 1000 * row["real_time"] for row in written(study)["benchmarks"]}
    assert len(expected) == 2
    assert medians(study, "real_time_ns", "name") == pytest.approx(expected, rel=1e-12)


def test_pytest_benchmark(study):
    study.write(
        "test_sum.py",
        """
        import pytest

        @pytest.mark.parametrize("size", [10, 1000])
        def test_sum(benchmark, size):
            benchmark.pedantic(sum, [range(size)], rounds=5)
        """,
    )
    study.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # It measures nothing where it takes itself for a worker of xdist.
    study.environment.pop("PYTEST_XDIST_WORKER", None)
    command = '"{python} -m pytest -p pytest_benchmark.plugin test_sum.py --benchmark-json {run_dir}/out.json"'
    measure(study, f"{{command: {command}, reader: pytest-benchmark}}")
    benchmarks = written(study)["benchmarks"]
    assert medians(study, "median_s", "name") == {row["fullname"]: row["stats"]["median"] for row in benchmarks}
    assert len(benchmarks) == 2


def test_hyperfine(study):
    need_program("hyperfine")
    measure(
        study,
        """
    command: hyperfine -N --runs 5 --export-json {run_dir}/out.json 'sleep 0.01' 'sleep 0.02'
    reader: hyperfine""",
    )
    results = written(study)["results"]
    assert [row["command"] for row in results] == ["sleep 0.01", "sleep 0.02"]
    assert medians(study, "median_s", "command") == pytest.approx({row["command"]: row["median"] for row in results})
