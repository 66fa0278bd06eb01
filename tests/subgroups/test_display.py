"""A search on the page and in the terminal."""

import polars as pl

import paritywatch
from paritywatch.rendering import render
from tests.rendering.reading import body, page, rows, table_with
from tests.stack import run_in_process
from tests.subgroups.planting import OLD_AT_D, SPEC, missing
from tests.subgroups.test_regression import SPEC as REGRESSION
from tests.subgroups.test_regression import costs


def test_the_page_has_each_subgroups_figures_and_keeps_names_as_text(fair):
    table = missing(fair, OLD_AT_D).with_columns(pl.col("site").replace("D", "<b>D"))
    report = paritywatch.audit(table, **SPEC)
    [found] = report.subgroups
    [(name, cells)] = rows(table_with(page(report), "Subgroup")).items()
    assert name == f"site is '<b>D' and age is 65 or more {found.rows:,} rows"
    assert cells[1].startswith(f"{found.estimate.value:.1%}")
    assert cells[2].startswith(f"{found.rest.value:.1%}")
    assert cells[3].startswith(f"{found.shortfall.value:.0f} ")
    assert "<b>D" not in render(report)


def test_the_page_gives_a_regressions_errors_in_their_units(fair):
    report = paritywatch.audit(costs(fair, scale=2), **REGRESSION)
    [cells] = rows(table_with(page(report), "Subgroup")).values()
    assert cells[1].startswith(f"{report.subgroups[0].estimate.value:.0f} ")


def test_the_page_tells_finding_nothing_from_comparing_nothing_and_from_no_search(fair):
    assert "No subgroup of sex, site, insurance and age" in body(paritywatch.audit(fair, **SPEC))
    assert "could compare no subgroup" in body(paritywatch.audit(fair[:30], **SPEC))
    assert "ubgroup" not in body(paritywatch.audit(fair, **SPEC | {"search": []}))


def test_the_command_prints_the_subgroups(fair, tmp_path):
    missing(fair, OLD_AT_D).write_csv(file := tmp_path / "cohort.csv")
    roles = ["--label", "ill", "--prediction", "flagged", "--sensitive", "sex"]
    done = run_in_process("audit", file, *roles, "--search", "site", "--search", "age")
    assert done.returncode == 0, done.stderr
    table = done.stdout.split("Subgroups served worse")[1]
    assert "site is 'D' and age is 65 or more" in table
    assert "true positive rate; also worse in accuracy" in table
