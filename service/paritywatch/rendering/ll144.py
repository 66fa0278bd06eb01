"""This module makes the tables of a bias audit under New York City's Local Law 144.

The city's rule, 6 RCNY § 5-301, asks for selection or scoring rates and impact ratios by sex, by
race or ethnicity, and by their intersection.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from paritywatch.errors import InputError
from paritywatch.fairness.context import Context
from paritywatch.fairness.report import Attribute, Group, Report
from paritywatch.frames import column_key
from paritywatch.reporting.format import HIDDEN

ABOUT_VERDICTS = (
    "threshold_off_scale",
    "threshold_unlikely",
    "unfair_before_correction",
    "criteria_disagree",
    "gap_between_other_groups",
    "small_group_unfair",
)
"""These findings are about a verdict or a default threshold, neither of which the tables use."""
_SMALL_SHARE = 0.02
_COLUMNS = {"sex": ("sex", "sex|gender"), "race": ("race or ethnicity", "race|racial|ethnic")}


@dataclass(frozen=True)
class Category:
    """This is one row of a table. A count is `HIDDEN`, and a rate None, if it may not be shown."""

    name: str
    applicants: int
    counted: int
    """These applicants were selected, or scored beyond the median."""
    rate: float | None
    small: bool
    """This is true for a category with under 2% of the data."""
    impact_ratio: float | None = None


@dataclass(frozen=True)
class ImpactTable:
    """This holds one kind of rate for the categories of one column, or of the intersection."""

    title: str
    categories: list[Category]
    unknown: int
    highest: Category | None
    """The ratios are to this category. There is none if a rate is hidden, or if all are 0."""


def selection_tables(report: Report) -> list[ImpactTable]:
    """Return the three tables of selection rates, or none if no decisions are in use."""
    spec = report.provenance.spec
    codes = {finding.code for finding in report.findings}
    if not spec.makes_decisions or codes & {"threshold_off_scale", "threshold_unlikely"}:
        return []

    def selected(group: Group) -> int:
        rate = group.rates.selection_rate.value
        return round(rate * group.rows) if rate is not None and group.rows > 0 else HIDDEN

    return list(_tables(report, selected))


def scoring_tables(report: Report) -> list[ImpactTable]:
    """Return the three tables of scoring rates, or none without a median score."""
    if report.median_score is None:
        return []
    return list(_tables(report, lambda group: group.above_median or 0))


def check(report: Report) -> None:
    """Refuse a report from which the tables cannot be made, and say all that is missing."""
    spec, overall = report.provenance.spec, report.overall
    problems = [
        f"Name a column of {words} in `sensitive`. If it is there under another name, give that "
        f"name as `{role}_column` in `context`."
        for role, (words, _) in _COLUMNS.items()
        if _attribute(report, role) is None
    ]
    if not problems and _attribute(report, "sex") is _attribute(report, "race"):
        problems.append("Sex and race or ethnicity must be two different columns.")
    checks = {
        "Name no other column in `sensitive`.": len(spec.sensitive) > 2,
        "Set `intersections`, for the table of sex by race or ethnicity.": not spec.intersections,
        "Leave out `weight`, since the rule counts individuals.": spec.weight is not None,
        "Leave out `classes`, and audit one class at a time as the `positive` one.": spec.classes,
        "Make the favorable decision the positive one, since the rule takes selection as a gain.": (
            spec.effect == "punitive"
        ),
        "A category's name seems to mean unknown. If it does, list it in `missing_values`, and "
        "otherwise give it another name with `merge` in `values`.": any(
            finding.code == "group_may_mean_unknown" for finding in report.findings
        ),
        "Give each individual one row, since the rule counts individuals.": (
            overall.subjects < overall.rows
        ),
    }
    problems += [remedy for remedy, failed in checks.items() if failed]
    if not problems and not selection_tables(report) and not scoring_tables(report):
        problems.append(
            "Name a `prediction`, or give `top` or a `threshold` that fits the scores. Scoring "
            "rates are not in a report with `suppress_below`, nor in one of version 0.1.0."
        )
    if problems:
        raise InputError(f"This audit cannot give Local Law 144's tables. {' '.join(problems)}")


def _attribute(report: Report, role: str) -> Attribute | None:
    spec = report.provenance.spec
    given = getattr(spec.context or Context(), f"{role}_column")
    pattern = f"^{re.escape(column_key(given))}$" if given else _COLUMNS[role][1]
    single = report.attributes[: len(spec.sensitive)]
    return next((each for each in single if re.search(pattern, column_key(each.name))), None)


def _tables(report: Report, count: Callable[[Group], int]) -> Iterator[ImpactTable]:
    context = report.provenance.spec.context or Context()
    for title, attribute in [
        ("Sex", _attribute(report, "sex")),
        ("Race or ethnicity", _attribute(report, "race")),
        ("Intersectional categories", report.attributes[-1]),
    ]:
        if attribute is None:
            continue
        categories = [_category(g, count(g), report.overall.rows) for g in attribute.groups]
        excluded = [c for c in categories if c.small and context.exclusion_reason]
        compared = [c for c in categories if c.applicants and c not in excluded]
        highest = max(compared, key=lambda each: each.rate or 0, default=None)
        # A hidden rate might be the highest, and every ratio would then be too favorable.
        if highest is None or not highest.rate or any(each.rate is None for each in compared):
            yield ImpactTable(title, categories, attribute.unknown_rows, None)
            continue
        rated = [
            replace(each, impact_ratio=(each.rate or 0) / highest.rate)
            if each in compared
            else each
            for each in categories
        ]
        yield ImpactTable(title, rated, attribute.unknown_rows, highest)


def _category(group: Group, counted: int, total: int) -> Category:
    if not group.rows:
        return Category(group.name, 0, 0, None, small=False)
    rate = None if counted == HIDDEN else counted / group.rows
    return Category(group.name, group.rows, counted, rate, 0 < group.rows < _SMALL_SHARE * total)
