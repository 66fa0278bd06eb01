"""The text that a report's documents need, and that no table holds."""

from typing import Annotated

from pydantic import StringConstraints

from paritywatch.schema import Input

# These lengths keep the committee's form within two pages.
_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Context(Input):
    """What the model is for and on whom it was checked. It changes no figure and no verdict."""

    model: _Words | None = None
    """The model's name and version."""
    intended_use: _Text | None = None
    """What the model's decisions are used for."""
    people: _Words | None = None
    """A plural noun for the people who are decided on, such as 'patients'."""
    outcome: _Words | None = None
    """Words for a positive label that complete 'people who were', such as 'readmitted'."""
    decision: _Words | None = None
    """Words for a positive decision that complete 'people who were', such as 'called'."""
    data_source: _Text | None = None
    """Where the rows come from, and whom they leave out."""
    data_dates: _Words | None = None
    """The period that the rows cover."""
    audit_date: _Words | None = None
    """The date of the audit."""
    distribution_date: _Words | None = None
    """For the form `ll144`, the date on which the employer began to use the tool."""
    exclusion_reason: _Text | None = None
    """For the form `ll144`, the auditor's justification for leaving categories under 2% of the data
    out of the impact ratios. Without one, every category has a ratio."""
    sex_column: _Text | None = None
    """For the form `ll144`, the sensitive column of sex, if its name does not show it."""
    race_column: _Text | None = None
    """For the form `ll144`, the sensitive column of race or ethnicity, if its name does not show
    it."""
