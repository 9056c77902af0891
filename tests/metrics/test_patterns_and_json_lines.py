import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.metrics.json_lines import parse_reported
from warpsweep.metrics.patterns import match_last
from warpsweep.model.measurement import Measurement
from warpsweep.text import readable


def read(output):
    found = match_last(r"bw=(\S+)", readable(output))
    return getattr(found, "value", found)


@pytest.mark.parametrize(
    ("output", "value"),
    [
        (b"bw=1 bw=2\nbw=3", 3),
        (b"bw=1,234.5", 1234.5),
        (b"bw=1,234,567", 1234567),
        (b"bw=1.234,5", 1234.5),
        (b"bw=0,125", 0.125),
        (b"bw=1.2e3", 1200),
        (b"bw=-1.5D+01", -15),
        (b"bw=12.5, more", 12.5),
        (b"\x1b[1mbw\x1b[0m=\x1b[32m7.5\x1b(B\x1b[m\r\n", 7.5),
        (b"bw=1\rbw=2\r", 2),
        (b"\xff\xfe bw=4", 4),
    ],
)
def test_numbers_as_programs_print_them(output, value):
    assert read(output) == value


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (b"bw=1,234", "ambiguous"),
        (b"bw=nan", "not a finite"),
        (b"bw=1e999", "not a finite"),
        (b"bw=5of7", "not a finite"),
        (b"", "matches nothing"),
    ],
)
def test_what_is_no_number_is_not_guessed(output, cause):
    assert cause in read(output)


@given(st.floats(-1e15, 1e15), st.sampled_from(["{!r}", "{:,.2f}", "{:e}"]))
def test_printed_numbers_read_back(number, style):
    printed = style.format(number)
    assert read(f"bw={printed}".encode()) == float(printed.replace(",", ""))


@given(st.binary() | st.text("0123456789,.e-+;").map(str.encode))
def test_any_output_gives_a_finite_number_or_a_cause(printed):
    found = read(b"bw=" + printed)
    assert isinstance(found, str) or math.isfinite(found)


def test_json_lines():
    reported = parse_reported(
        b'\xef\xbb\xbf{"metric": "a", "value": 1, "step": 7}\r\n{"status": "ok"}\n'
        b'\n{"metric": "a", "value": 2.5, "unit": "s", "better": "lower"}\n'
        b'{"note": "hello"}\n{"status": "invalid", "reason": "wrong sum"}'
    )
    assert reported.metrics["a"] == Measurement(metric="a", value=2.5, unit="s", better="lower")
    assert (reported.notes, reported.status.reason, reported.problem) == (["hello"], "wrong sum", None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"metric": "a", "val', "is not JSON"),
        ("[1]", "not a JSON object"),
        ('{"metric": "a"}', "wrong 'value'"),
        ('{"metric": "a", "value": NaN}', "wrong 'value'"),
        ('{"metric": "a", "value": true}', "wrong 'value'"),
        ('{"metric": "a", "value": 1, "better": "more"}', "wrong 'better'"),
        ('{"metric": "wall_s", "value": 1}', "measures itself"),
    ],
)
def test_a_broken_line_is_named(line, cause):
    problem = parse_reported(b'{"metric": "fine", "value": 1}\n' + line.encode()).problem
    assert problem.startswith("Line 2 ")
    assert cause in problem


PIECES = ['{"metric":', '"a"', '"\\ud800"', ',"value":', "1e999", "1", "}", "[", "\n", '{"note":', '{"status":', "null"]


@given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2)))
def test_any_lines_give_finite_metrics_or_a_problem(pieces):
    reported = parse_reported(b"".join(pieces))
    assert all(math.isfinite(metric.value) for metric in reported.metrics.values())
    assert (reported.problem or "Line").encode().startswith(b"Line")
