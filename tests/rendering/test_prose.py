"""What a message has in backticks is code, unless the backticks are the user's."""

import pytest

import paritywatch
from paritywatch.rendering.prose import with_code
from tests.rendering.reading import having, page, text


def audit(column):
    """The scores are on another scale than the default threshold, which a warning names."""
    table = {column: ["a", "b"] * 50, "y": [0, 0, 1, 1] * 25, "s": range(100)}
    return paritywatch.audit(table, label="y", score="s", sensitive=column)


def test_a_field_in_a_warning_is_code():
    warnings = having(page(audit("g")), "warning")[0]
    assert "threshold" in map(text, warnings.iter("code"))
    assert "`" not in text(warnings)


@pytest.mark.parametrize("column", ["`top`", "a`b", "`<q>`"])
def test_backticks_in_a_name_stay(column):
    report = audit(column)
    shown = page(report)
    assert text(having(shown, "summary")[0]) == report.summary
    assert f"By {column}" in map(text, shown.iter("h2"))
    assert not list(shown.iter("q"))


@pytest.mark.parametrize("value", ["`x`", "a`b", "it's `x`", '"it\'s" `x`', "<q>`\\"])
def test_a_quoted_value_stays_text(value):
    shown = with_code(f"The model's `top` isn't {value!r}, nor the groups' `<b>`.")
    assert shown.count("<code>") == 2
    assert shown.endswith("<code>&lt;b&gt;</code>.")
    assert shown.striptags() == f"The model's top isn't {value!r}, nor the groups' <b>."
