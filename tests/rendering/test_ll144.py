import numpy as np
import polars as pl
import pytest

import paritywatch
from tests.rendering.reading import body, having, page, rows, text

SPEC = {"sensitive": ["sex", "race"], "intersections": True}


def applicants(*cells):
    """Make a table from each category's sex, race, applicants and selected."""
    listed = [(sex, race, int(n < k)) for sex, race, size, k in cells for n in range(size)]
    schema = {"sex": pl.String, "race": pl.String, "hired": pl.Int64}
    return pl.DataFrame(listed, schema, orient="row")


def tables(report):
    sections = having(page(report, "ll144"), "impact")
    return [(rows(next(each.iter("table"))), text(each.find("p"))) for each in sections]


@pytest.mark.parametrize("example", ["selection", "scoring"])
@pytest.mark.parametrize("kind", ["sex", "race", "intersection"])
def test_the_rules_worked_examples(real_data, example, kind):
    published = pl.read_csv(real_data / "ll144-examples.csv").filter(example=example, table=kind)
    # Each table is a population of its own, so a column that it lacks is made up.
    table = applicants(*published.select("sex", "race", "applicants", "selected").rows())
    table = table.with_columns(pl.col("sex", "race").fill_null(pl.int_range(pl.len()) % 2))
    output = {"prediction": "hired"}
    if example == "scoring":
        # People of unknown category at the median bring it to 50 in every table.
        middle = pl.DataFrame({"score": [50] * len(table)})
        table = pl.concat([table.with_columns(score=100 * pl.col("hired")), middle], how="diagonal")
        output = {"score": "score"}
    shown, _ = tables(paritywatch.audit(table, **SPEC, **output))[
        ["sex", "race", "intersection"].index(kind)
    ]
    shown = {name.removesuffix(" †"): cells for name, cells in shown.items()}
    for row in published.iter_rows(named=True):
        size, counted, _, ratio = shown[" × ".join(filter(None, [row["sex"], row["race"]]))]
        assert (size, counted) == (f"{row['applicants']:,}", f"{row['selected']:,}")
        # The rule divides rates that it has rounded, and gives some ratios to two decimals.
        assert float(ratio) == pytest.approx(row["published_ratio"], abs=0.006)


SMALL = applicants(
    ("f", "a", 500, 200),
    ("m", "a", 500, 250),
    ("f", "b", 400, 120),
    ("m", "b", 400, 120),
    ("f", "c", 10, 9),
    (None, "a", 30, 0),
    ("m", None, 20, 0),
)


def test_a_small_category_is_marked_and_excluded_only_with_a_reason():
    _, (kept, note), _ = tables(paritywatch.audit(SMALL, **SPEC, prediction="hired"))
    assert (kept["c †"], kept["b"][3]) == (["10", "9", "90.0%", "1.000"], "0.333")
    assert "under 2% of the data, so that chance can move every ratio" in note
    context = {"exclusion_reason": "Too few <b>to compare</b>."}
    _, (left, note), _ = tables(
        paritywatch.audit(SMALL, **SPEC, prediction="hired", context=context)
    )
    assert left["c †"] == ["10", "9", "90.0%", "excluded"]
    assert left["b"][3] == f"{0.3 / (450 / 1030):.3f}"
    assert note.endswith("Too few <b>to compare</b>.")


def test_each_table_counts_its_own_unknowns():
    report = paritywatch.audit(SMALL, **SPEC, prediction="hired")
    notes = [note.split(": ")[1].split(".")[0] for _, note in tables(report)]
    assert notes == ["30", "20", "50"]
    assert "the calculation, and not the independent bias audit" in body(report, "ll144")


@pytest.mark.parametrize("lower", [False, True])
def test_a_score_at_the_median_does_not_count(lower):
    scores = np.random.default_rng(0).integers(1, 6, len(SMALL))
    table = SMALL.with_columns(score=scores)
    report = paritywatch.audit(table, **SPEC, score="score", lower_is_positive=lower)
    beyond = scores < np.median(scores) if lower else scores > np.median(scores)
    [(by_sex, _), *_] = shown = tables(report)
    assert len(shown) == 3
    assert by_sex["f"][1] == str(np.sum(beyond & (table["sex"] == "f").fill_null(False).to_numpy()))


def test_no_ratio_is_given_while_the_highest_rate_may_be_hidden():
    _, (shown, note), _ = tables(
        paritywatch.audit(SMALL, **SPEC, prediction="hired", suppress_below=11)
    )
    assert shown["c"] == ["hidden", "hidden", "–", "–"]
    assert {cells[3] for cells in shown.values()} == {"–"}
    assert "There are no ratios" in note


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"sensitive": ["sex"]}, "Name a column of race or ethnicity in `sensitive`"),
        ({"sensitive": ["sex", "team"]}, "`race_column`"),
        ({"intersections": False}, "Set `intersections`"),
        ({"values": {"race": {"merge": {"Unknown": ["c"]}}}}, "list it in `missing_values`"),
        ({"weight": "one"}, "Leave out `weight`"),
        ({"subject": "team"}, "Give each individual one row"),
        ({"effect": "punitive"}, "Make the favorable decision the positive one"),
    ],
)
def test_an_error_says_what_is_missing(spec, message):
    table = SMALL.with_columns(team=pl.col("race").fill_null("x"), one=1)
    report = paritywatch.audit(table, **SPEC | spec, prediction="hired")
    with pytest.raises(paritywatch.InputError, match=message):
        report.to_html("ll144")


def test_columns_with_other_names_are_named_in_the_context():
    spec = {"sensitive": ["r", "s"], "context": {"sex_column": "S", "race_column": "r"}}
    table = SMALL.rename({"sex": "s", "race": "r"})
    [(by_sex, _), *_] = tables(paritywatch.audit(table, **SPEC | spec, prediction="hired"))
    assert list(by_sex) == ["f", "m"]
