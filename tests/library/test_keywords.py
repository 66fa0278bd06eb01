from tests.library import write_keywords


def test_the_keywords_and_so_the_flags_are_those_of_the_specs():
    stale = "A spec has changed. Run `python -m tests.library.write_keywords`."
    assert write_keywords.PATH.read_text(encoding="utf-8") == write_keywords.source(), stale
