import pytest

from warpsweep.expressions import parse

VALUES = {"bm": 64, "bn": 128, "size": "4GiB", "kind": "loop", "fused": True, "row.size": 8, "t": 0.5, "zero": 0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("bm * bn <= 4096 * 2", True),
        ("size / t / 2**30", 8),
        ("row.size // 3 + bm % 5", 6),
        ("kind in ['loop', 'memcpy'] and fused == true", True),
        ("bm not in (bn, 32)", True),
        ("1 / zero if zero else -1", -1),
        ("max(bm, bn) + log2(bm) + round(2.46, 1)", 136.5),
        ("32 <= bm <\n 64", False),
    ],
)
def test_values(text, value):
    assert parse(text).evaluate(VALUES) == value


def test_names():
    assert parse("min(a, row.b) / a if true else env.N").names == ("a", "row.b", "env.N")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t / zero", "divides by zero"),
        ("bn * bk", "no 'bk'"),
        ("kind * 99999999999", "'loop' is not a number"),
        ("9**9**9**9", "too large"),
        ("((9**256)**256)**256", "too large"),
        ("1e308 * 10", "not a finite number"),
        ("sqrt(-1)", "domain|nonnegative"),
        ("(-8) ** 0.5", "domain"),
        ("bm ^ 2", r"\*\*"),
        ("1 << 99", "may not hold"),
        ("len(kind)", "no function 'len'"),
        ("kind.upper()", "no function"),
        ("[x for x in kind]", "may not hold"),
        ("(1).real", "not a name"),
        ("bm = 1", "not an expression"),
        ("", "not an expression"),
        ("1+" * 300 + "1", "limit"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text).number(VALUES)
