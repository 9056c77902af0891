import asyncio

from warpsweep.execution.snakemake import polling


def test_each_result_cuts_one_pause_short(tmp_path, monkeypatch):
    monkeypatch.setattr(polling, "_LOOK_EVERY_S", 0.001)
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    pause = polling.Pause(lambda: [first, second])
    for result in (first, second):
        assert not asyncio.run(pause.is_cut_short(0.01))
        result.touch()
        assert asyncio.run(pause.is_cut_short(180))
