import pandas as pd
import pytest

from paritywatch.readers import text

FIRST, SECOND = '{"id": "007", "score": 1}', '{"id": 12345678901234567891, "score": 0.730}'


@pytest.mark.parametrize(
    "content",
    [
        f"[{FIRST},{SECOND}]",
        f"\ufeff [\r\n{FIRST},\r\n{SECOND}\r\n]\r\n\r\n",
        f"{FIRST}\n{SECOND}",
        f"\n{FIRST}\r\n  \r\n{SECOND}\n",
        FIRST + '\n{"Score ": " 0.730", "ID": "12345678901234567891"}',
    ],
)
def test_numbers_keep_their_spelling_in_either_layout(read, content):
    assert read(content).frame.to_dicts() == [
        {"id": "007", "score": "1"},
        {"id": "12345678901234567891", "score": "0.730"},
    ]


def test_null_nan_and_a_missing_key_are_empty_cells(read):
    table = read('{"a": null}\n{"a": NaN}\n{}\n{"a": ""}\n{"a": true}')
    assert table.column("a").to_list() == [None, None, None, None, "true"]


def test_a_key_that_first_comes_late_is_kept(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 50)
    table = read("{}\n" * 30 + '{"a": 1}\n' * 30 + '{"A": 2, "b": "x"}\n')
    assert table.frame.rows() == [(None, None)] * 30 + [("1", None)] * 30 + [("2", "x")]


def test_a_record_is_found_by_its_line_unless_records_share_one(read):
    assert read(f"[\n{FIRST},\n\n{SECOND}]").locate(1) == "line 4"
    assert read(f"[{FIRST},{SECOND}]").locate(1) == "row 2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{FIRST}\n{SECOND[:-9]}", "not valid at line 2"),
        (f"[{FIRST},\n{SECOND}", "not valid at line 2"),
        (f"[{FIRST},\n{SECOND},\n]", "not valid at line"),
        (f"[{FIRST}]\n[{SECOND}]", "not valid at line 2"),
        (f"// exported today\n{FIRST}\n{SECOND}", "not valid at line 1"),
        ("{'id': 1}", "not valid at line 1"),
        (f"[{FIRST}, 5, {SECOND}]", "not a record"),
        (f"[{FIRST}, 5]", "not a record"),
        ("[[1, 2]]", "must be an object"),
        (FIRST + '\n{"id": 1, "id": 2}', "line 2 has the key 'id' twice"),
        (FIRST + '\n{"id": [1]}', "a list or an object at line 2"),
        (FIRST + '\n{"id": "\\u0000"}', "NUL character at line 2"),
        ("[]", "no rows"),
        ("[{}]", "no rows"),
    ],
)
def test_json_that_is_not_flat_records_is_refused(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('// scores\n[{"a": 1}]', "comments"),
        ('```json\n[{"a": 1}]\n```', "code fences"),
        ('[{"a": 1},]', "trailing commas"),
    ],
)
def test_what_only_looks_like_json_is_refused_with_its_cause(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_the_other_layouts_of_pandas_are_named(refusal, orient):
    content = pd.DataFrame({"sex": ["F", "M"], "ill": [1, 0]}).to_json(orient=orient)
    assert "to_json(orient='records')" in refusal(content)
