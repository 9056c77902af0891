import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep import templates, units
from warpsweep.config.axes import free_value
from warpsweep.config.document import scalar


def given_to_program(typed, quoted=False):
    return units.as_text(free_value(scalar(typed, 1, quoted=quoted)))


@pytest.mark.parametrize(
    ("typed", "got"),
    [
        *((typed, "100000") for typed in ("100k", "100K", "1e5", "1E+5", "100_000", "100000", "0.1M")),
        *(
            (typed, typed)
            for typed in ("ON", "off", "010", "1.10", "1.0", "true", "0x1F", "1:30", "4GiB", "-0", "+5", "5m")
        ),
        ("1.5k", "1500"),
        ("1e-5", "0.00001"),
        ("2.5e-1", "0.25"),
        ("1e40", "1" + "0" * 40),
        ("123456789012345678901234567890123k", "123456789012345678901234567890123000"),
    ],
)
def test_values_as_people_type_them(typed, got):
    assert given_to_program(typed) == got


@pytest.mark.parametrize(
    "typed", ["1234e56", "12345e6", "123456E7", "1234e05", "123e45", "1000e56", "0e12", "1_2", "2024_01_15", "12_4.1"]
)
def test_a_hash_or_a_version_that_parses_as_a_number_must_be_quoted(typed):
    with pytest.raises(ValueError, match="Put it in quotes"):
        given_to_program(typed)
    assert given_to_program(typed, quoted=True) == typed


@pytest.mark.parametrize("typed", ["1e05", "25e20", "175e9", "1979e12", "1234e+56", "1.234e56", "256e4", "1_00_000"])
def test_what_is_plainly_a_number_stays_one(typed):
    assert float(given_to_program(typed)) == float(typed)


@given(st.text() | st.from_regex(r"-?[0-9_]{1,25}\.?[0-9]{0,25}([kM]|e-?[0-9])?", fullmatch=True))
def test_quoted_text_arrives_as_typed(text):
    assert given_to_program(text, quoted=True) == text


@given(st.integers(1, 10**9))
def test_all_spellings_of_a_number_are_one_value(thousands):
    spellings = (f"{thousands}k", f"{thousands}e3", f"{thousands * 1000:_}", units.format_count(thousands * 1000))
    assert {free_value(scalar(spelling, 1)) for spelling in spellings} == {thousands * 1000}


@pytest.mark.parametrize(
    ("text", "size"), [("4GiB", 4 * 2**30), ("4G", 4 * 2**30), ("4 GB", 4 * 10**9), ("1.5kib", 1536)]
)
def test_sizes(text, size):
    assert units.parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("01:30:00", 5400), ("1h30m", 5400), ("1-00:00:10", 86410), ("5 min", 300), ("250ms", 0.25)],
)
def test_times(text, seconds):
    assert units.parse_time(text) == seconds


@pytest.mark.parametrize("text", ["90", "1:30", "", "h", "-5s", "1,5h"])
def test_an_ambiguous_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        units.parse_time(text)


@given(st.text(), st.text())
def test_a_value_stays_inside_its_word(value, around):
    assert templates.fill(templates.escape(around) + "{v}}}", {"v": value}) == around + value + "}"


@pytest.mark.parametrize("command", ["a | b", "a > f", "a && b", "a; b", "a $HOME", "a `b`", "X=1 a", "a\nb"])
def test_shell_syntax_in_a_command_is_refused(command):
    with pytest.raises(ValueError, match="needs a shell"):
        templates.split(command)


def test_quoted_shell_syntax_and_continued_lines_are_text():
    assert templates.split("sh -c 'a | b' \\\n \"$x\" k=1\n") == ["sh", "-c", "a | b", "$x", "k=1"]
