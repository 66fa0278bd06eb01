"""Findings about what `values`, `where` and `missing_values` did to a table, or did not do."""

from collections.abc import Iterable, Iterator

from paritywatch.inputs.roles import ColumnRoles
from paritywatch.inputs.selection import Selection
from paritywatch.inputs.values import Distinct, listing, spelling
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted
from paritywatch.table import Table


def on_selection(selection: Selection, roles: ColumnRoles) -> Iterator[Finding]:
    """Say which rows were kept and filled in, and warn of listed values that no row holds."""
    if roles.where:
        kept = f"{selection.matched:,} of the table's {counted(selection.received, 'row')}"
        yield finding("rows_selected", f"`where` keeps {kept}. The report is about those alone.")
    for name, values in selection.unmatched.items():
        absent = listing(map(spelling, values))
        yield finding(
            "listed_value_absent",
            f"No row of column {name!r} holds "
            f"{counted(len(values), 'id') if roles.may_identify(name) else absent} that `where` "
            "lists. Check the spelling, since rows that are spelled another way were left out.",
        )
    for name, rows in selection.carried.items():
        yield finding(
            "groups_carried",
            f"Column {name!r} is filled in on one row of each subject. That value was used for "
            f"{counted(rows, 'other row')} of the same subjects.",
        )
    for name, rules in roles.values.items():
        if rules.positive:
            yield _on_positives(selection, name, roles)


def _on_positives(selection: Selection, name: str, roles: ColumnRoles) -> Finding:
    """Show how a column's values were divided, so that a misspelled or a missing one is seen."""
    given, codes = Distinct.of(selection.given.coded(name)), selection.table.coded(name)
    positive, negative = (
        given.values.gather(given.positions[(codes == code).fill_null(False)]).unique()
        for code in (1, 0)
    )
    rules = roles.values[name]
    found = Distinct.of_values(rules.positive).find([*positive, *rules.merge])
    divided = (
        f"In column {name!r}, positive is {listing(positive) or 'no value'} and negative is "
        f"{listing(negative) or 'no value'}."
    )
    if len(positive) and (len(rules.positive) == 1 or (found >= 0).all()):
        return finding("positives_listed", divided)
    absent = listing(spelling(v) for v, at in zip(rules.positive, found, strict=True) if at < 0)
    message = f"{divided} No row holds {absent}, which `values` lists. Check the spelling."
    return finding("listed_value_absent", message)


def on_missing_values(
    table: Table, roles: ColumnRoles, columns: Iterable[str | None]
) -> Iterator[Finding]:
    """Warn where one of `missing_values` occurs in a column to which that field does not apply.

    It cannot be applied there unasked: 9 may be the code for an unknown sex, and a real score.
    """
    for name in dict.fromkeys(filter(None, columns)) if roles.missing_values else ():
        distinct = Distinct.of(table.coded(name))
        held = [v for v in distinct.values.filter(distinct.find(roles.missing_values) >= 0) if v]
        if roles.may_identify(name):
            held = [value for value in held if not value.isdigit()]
        if held:
            what = "a value" if roles.may_identify(name) else listing(held)
            yield finding(
                "missing_value_kept",
                f"Column {name!r} holds {what} that is in `missing_values`. That field applies "
                "only to groups, strata and features, so it was read as a real value. If it means "
                f"'unknown' here too, list it in `values`, as in "
                f'{{"{name}": {{"missing": [...]}}}}.',
                minor=set(held) <= {"0", "1"},
            )
