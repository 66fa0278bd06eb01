"""This module defines `paritywatch audit`."""

from paritywatch.keywords import AuditKeywords
from paritywatch_cli import options as o
from paritywatch_cli.flags import Fields, spec_flags
from paritywatch_cli.remote import uploaded, watched
from paritywatch_cli.reports import check_form, present_audit


@spec_flags(AuditKeywords)
def audit(
    file: o.File,
    fields: Fields,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    form: o.Form = "full",
    fail_on: o.FailOn = None,
    server: o.RemoteServer = None,
) -> None:
    """Audit a model's predictions for fairness."""
    from paritywatch.library import audits, sources

    check_form(form, html)
    spec = audits.read_spec(fields)
    if server:
        with uploaded(server, file, encoding, sheet) as (client, dataset):
            report = client.audit(dataset, progress=watched(), **fields)
    else:
        with sources.open_source(file, spec.columns, encoding=encoding, sheet=sheet) as source:
            report = audits.run(source, spec)
    present_audit(report, as_json, html, fail_on, form)
