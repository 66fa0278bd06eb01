"""This module runs a whole mitigation in one call, for `paritywatch.mitigate`."""

from collections.abc import Mapping

from pydantic import ValidationError

from paritywatch.errors import InputError
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation.mitigating import mitigate
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.mitigation.preparation import prepare
from paritywatch.mitigation.report import MitigationReport
from paritywatch.schema import describe_errors
from paritywatch.table import Table


def mitigate_table(table: object, keywords: Mapping[str, object]) -> MitigationReport:
    """Mitigate a table. `keywords` holds the fields of the audit's spec and of the options."""
    own = {name: keywords[name] for name in MitigationOptions.model_fields if name in keywords}
    try:
        spec = AuditSpec.model_validate({k: v for k, v in keywords.items() if k not in own})
        options = MitigationOptions.model_validate(own)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None
    return mitigate(prepare(Table.of(table, spec.columns), spec, options)).report
