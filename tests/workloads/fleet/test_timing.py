import pytest


class Scripted:
    """A device whose clock moves only by what its calls cost."""

    is_gpu = True

    def __init__(self, costs):
        self.costs, self.now, self.calls, self.pauses = costs, 0.0, 0, 0

    def call(self):
        self.now += self.costs.get(self.calls, 0.001)
        self.calls += 1

    def mark(self):
        return self.now

    def seconds_between(self, earlier, later):
        return later - earlier

    def pause(self, seconds):
        self.now += 1
        self.pauses += 1


@pytest.fixture
def timing(torch):
    from warpsweep.workloads._fleet import timing

    return timing


@pytest.mark.parametrize("hides_launches", [False, True])
def test_the_first_call_the_pauses_and_a_hiccup_stay_out(timing, hides_launches):
    device = Scripted({0: 5.0, 9: 0.5})
    assert timing.seconds_per_call(device, device.call, None, hides_launches=hides_launches) == pytest.approx(0.001)
    assert bool(device.pauses) == hides_launches


@pytest.mark.parametrize("iterations", [1, 7, 1000])
def test_iterations_are_the_calls_after_the_warm_up(timing, iterations):
    device = Scripted({})
    assert timing.seconds_per_call(device, device.call, iterations) == pytest.approx(0.001)
    assert device.calls == 4 + iterations


def test_with_clients_the_time_spent_waiting_counts(timing, monkeypatch):
    monkeypatch.setenv("WARPSWEEP_CLIENTS", "2")
    monkeypatch.setattr(timing.sdk, "start_together", lambda: 0)
    device = Scripted({9: 0.021})
    assert timing.seconds_per_call(device, device.call, 20) == pytest.approx(0.002)
    assert not device.pauses
