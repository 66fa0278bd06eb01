"""This module gives every kind of report its ways to be shown and exported.

The work is done in `paritywatch.rendering`, which is imported only when it is first needed.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from paritywatch.schema import Output

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Presentable(Output):
    """A report prints briefly, displays in a notebook, and converts to a table or a page."""

    def to_polars(self, section: str | None = None) -> "pl.DataFrame":
        """Return a tidy table with a row for each estimate and its interval.

        Args:
            section: Keep only this part of the report, such as `rates` or `comparisons`. It is a
                value of the table's `section` column, or the end of one.

        Returns:
            The columns are `section`, those that say what a row is about (such as `attribute`,
            `group` and `criterion`), `quantity`, `value`, `low`, `high`, and any verdict.

        Example:
            >>> import paritywatch
            >>> table = {"sex": ["f"] * 4 + ["m"] * 6, "hired": [1, 0, 0, 0] + [1, 0] * 3}
            >>> report = paritywatch.audit(table, prediction="hired", sensitive="sex")
            >>> report.to_polars("comparisons").select("group", "quantity", "value").rows()
            [('f', 'ratio', 0.5), ('f', 'difference', -0.25)]
        """
        from paritywatch.rendering.tidy import tidy_table

        return tidy_table(self, section)

    def to_pandas(self, section: str | None = None) -> "pd.DataFrame":
        """Return the table of `to_polars` as a pandas DataFrame. It needs pandas, but not pyarrow.

        Args:
            section: Keep only this part of the report, such as `rates` or `comparisons`.

        Example:
            >>> import paritywatch
            >>> table = {"sex": ["f"] * 4 + ["m"] * 6, "hired": [1, 0, 0, 0] + [1, 0] * 3}
            >>> report = paritywatch.audit(table, prediction="hired", sensitive="sex")
            >>> report.to_pandas("comparisons").query("quantity == 'ratio'")["value"].tolist()
            [0.5]
        """
        try:
            import pandas as pd
        except ModuleNotFoundError as error:
            error.add_note("paritywatch does not install pandas. Install it, or use `to_polars()`.")
            raise
        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars(section)})

    def to_html(self, form: str = "full") -> str:
        """Return the report as one self-contained HTML page, which must be saved as UTF-8.

        Args:
            form: The kind of page. `full` shows everything. An audit or a mitigation also has
                `committee`, two pages to sign, and an audit `ll144`, the tables of New York City's
                Local Law 144.

        Example:
            >>> import paritywatch
            >>> table = {"sex": ["f", "f", "m", "m"], "hired": [1, 0, 1, 0]}
            >>> page = paritywatch.audit(table, prediction="hired", sensitive="sex").to_html()
            >>> "<title>Audit by sex: inconclusive" in page
            True
        """
        from paritywatch.rendering.pages import render

        return render(self, form)

    def _repr_html_(self) -> str:
        from paritywatch.rendering.notebook import framed

        return framed(self.to_html(), fallback=str(self))

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        from paritywatch.rendering.notebook import outline

        yield from outline(self).items()

    def __str__(self) -> str:
        from paritywatch.rendering.notebook import conclusion

        return conclusion(self)
