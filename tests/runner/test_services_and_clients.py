import pytest
from support.tools import is_alive

SERVER = """
    import os, pathlib, sys, time
    print(sys.argv[1], os.getpid(), file=open("servers", "a"), flush=True)
    time.sleep(0.3)
    pathlib.Path(sys.argv[2], "pid").write_text(str(os.getpid()))
    print("listening")  # Not flushed.
    time.sleep(300)
"""
# Notes its own server, and every server that lives.
CLIENT = """echo "$n $(cat "$service_dir/pid") $(for pid in $(cut -d' ' -f2 servers); do [ ! -d /proc/$pid ] || echo $pid; done | xargs)" >> runs"""


@pytest.mark.parametrize("ready", ["listen", '{command: "test -s {service_dir}/pid"}'])
def test_a_service_lives_as_long_as_its_point_and_beside_no_other(study, ready):
    study.write("server.py", SERVER)
    study.configure(f"""
        sweeps:
          s:
            shell: |
              {CLIENT}
            service: {{command: "{{python}} server.py {{n}} {{service_dir}}", ready: {ready}}}
            grid: {{n: [1, 2]}}
            repeats: 3
    """).measure()
    servers = dict(map(str.split, study.lines("servers")))
    assert len(study.lines("servers")) == 2
    assert sorted(study.lines("runs")) == sorted(f"{n} {pid} {pid}" for n, pid in servers.items() for _ in range(4))
    assert not any(map(is_alive, servers.values()))
    assert [path.read_text().strip() for path in study.results.glob("points/*/*/*.service.log")] == ["listening"] * 2

    study.write("server.py", SERVER + "    # changed")
    assert {state.why for state in study.plan().states.values()} == {"changed: server.py"}


def test_services_that_misbehave(study):
    study.configure("""
        defaults: {repeats: 3, warmup: 0}
        sweeps:
          s:
            command: "true"
            cases:
              crashes: {service: {shell: "echo no port; exit 3", ready: up}}
              silent: {service: {shell: "echo $$ >> pids; sleep 300", ready: up, timeout: 1s}}
              missing: {service: {command: no-such-server, ready: up}}
              typo: {service: {command: sleep 300, ready: {shell: tset-S s}}}
              dies: {service: {shell: "echo up; until [ -e began ]; do sleep 0.1; done; rm began; exit 4", ready: up}}
              daemon: {service: {shell: "setsid sleep 300 & echo $! >> pids; echo up", ready: up}}
            overrides: [{where: {case: dies}, params: {env.HANGS: 1}}]
            before: {shell: '[ -z "${HANGS:-}" ] || { touch began; sleep 300; }'}
    """).measure(exits=1)
    assert study.by("case", "reason") == {
        "crashes": "Before it was ready, the service exited with code 3.",
        "silent": "The service printed no 'up' within 1 s.",
        "missing": "Before it was ready, the service could not start: no-such-server: No such file or directory.",
        "dies": "The service exited with code 4 while it was needed.",
        "daemon": "",
        "typo": "The service's 'ready' exited with code 127.",
    }
    assert "no port" in study.report
    assert len(study.lines("pids")) == 2
    assert not any(map(is_alive, study.lines("pids")))


def test_a_service_that_starts_again_is_warmed_up_again_and_its_own_word_counts(study):
    study.configure("""
        sweeps:
          again:
            shell: echo $WARPSWEEP_RUN_KIND >> log; [ $(wc -l < log) != 4 ]
            service: {shell: "echo start >> log; echo up; sleep 300", ready: up}
            repeats: 3
          denied:
            command: "true"
            service:
              shell: |
                echo '{"evidence": "GPU", "verdict": "contradicted", "detail": "It fell back."}' >> $WARPSWEEP_METRICS
                echo up; sleep 300
              ready: up
    """).measure(exits=1)
    assert study.lines("log") == ["start", "warmup", "timed", "timed", "start", "warmup", "timed"]
    assert [(row["status"], row["reason"]) for row in study.table(sweep="denied")] == [("invalid", "It fell back.")]


def test_clients_run_at_once_and_their_metrics_are_joined(study):
    study.write(
        "client.sh",
        """
        touch "gate-$WARPSWEEP_STARTED-$WARPSWEEP_CLIENT" "$WARPSWEEP_RUN_DIR/own"
        until [ "$(ls gate-$WARPSWEEP_STARTED-* | wc -l)" = "$WARPSWEEP_CLIENTS" ]; do sleep 0.01; done
        echo "rate=$((10 + WARPSWEEP_CLIENT)) size=$WARPSWEEP_CLIENT"
        echo '{"metric": "step_s", "unit": "s", "better": "lower", "value": '$((1 + WARPSWEEP_CLIENT))'}' >> "$WARPSWEEP_METRICS"
        """,
    )
    study.configure(r"""
        sweeps:
          s:
            command: bash client.sh
            grid: {clients: [1, 3]}
            metrics: {rate: {pattern: 'rate=(\d+)', unit: GB/s, better: higher}, size: 'size=(\d+)'}
            repeats: 1
            warmup: 0
            timeout: 1m
    """).measure()
    one, three = ({row["metric"]: float(row["median"]) for row in study.table(clients=count)} for count in "13")
    assert [one[name] for name in ("rate", "rate_total", "step_s", "size")] == [10, 10, 1, 0]
    assert [three[name] for name in ("rate", "rate_total", "step_s", "size")] == [10, 33, 3, 1]
    assert three["runs_per_s"] == pytest.approx(3 / three["wall_s"])
    assert len(list(study.results.glob("points/**/own"))) == 4


def test_one_failing_client_ends_the_others_and_shows_its_log(study):
    study.configure("""
        sweeps:
          s:
            shell: 'echo $$ >> pids; [ $WARPSWEEP_CLIENT != 2 ] || { echo out of luck; exit 5; }; sleep 300'
            params: {clients: 3}
    """).measure(exits=1)
    assert [(row["status"], row["reason"]) for row in study.table()] == [("failed", "A client exited with code 5.")]
    assert "out of luck" in study.report
    assert not any(map(is_alive, study.lines("pids")))


def test_a_program_can_prove_or_contradict_its_own_label(study):
    study.configure("""
        sweeps:
          s:
            shell: |
              echo '{"evidence": "fast path", "verdict": "'$said'", "detail": "Seen in its counters."}' >> "$WARPSWEEP_METRICS"
            grid: {said: [verified, contradicted]}
            params: {gpu_memory: 1GiB}
            repeats: 1
    """).measure(exits=1)
    assert study.by("said") == {"verified": "ok", "contradicted": "invalid"}
    assert "Fast path is verified. Seen in its counters." in study.report
    assert "gpu_memory: 1 GiB is unverified" in study.report
