"""This module shows a study's report, with a row for each arm."""

from collections.abc import Iterator

from rich.console import RenderableType

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.reporting.estimate import UNDEFINED
from paritywatch.reporting.format import counted, number, yes_no
from paritywatch.reporting.option_findings import gathered_findings
from paritywatch.studies import Arm, StudyReport
from paritywatch_cli.display.audit import findings, interval
from paritywatch_cli.display.mitigation import flag_names, recommendation
from paritywatch_cli.display.text import plain, status, table

_PERFORMANCE = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "F1"}
_RATIOS: dict[CriterionName, str] = {
    "statistical_parity": "SP",
    "equal_opportunity": "EOpp",
    "equalized_odds": "EOdds",
    "equal_accuracy": "EAcc",
}


def sections(report: StudyReport) -> Iterator[RenderableType]:
    """Yield the recommendation, the arms' mean metrics and their verdicts, and the findings."""
    yield recommendation(report.recommended, report.reason, report.flags)
    seeds, band = len(report.provenance.spec.seeds), report.provenance.spec.band
    yield table(
        ["arm", *_PERFORMANCE.values(), *_RATIOS.values()],
        [
            (
                arm.name,
                *(number(getattr(arm.mean, name)) for name in _PERFORMANCE),
                *(number(getattr(arm.mean, name), band) for name in _RATIOS),
            )
            for arm in report.arms
        ],
        f"On {report.rows.held_out:,} held-out rows, as the mean of {counted(seeds, 'seed')}",
    )
    key = ", ".join(f"{short} {CRITERIA[name].words}" for name, short in _RATIOS.items())
    yield plain(f"Ratios of a group to the reference: {key}.", "dim")
    yield table(
        ["arm", "verdict", "in band", "gain holds", "net benefit", "change", "flags"],
        map(_certainty, report.arms),
        f"How sure that is, aiming at {CRITERIA[report.criterion].words}",
    )
    if report.miss_cost:
        cost = f"{report.miss_cost:,g}"
        yield plain(f"Net benefit is per 1,000 rows, at a miss cost of {cost}.", "dim")
    yield from findings(gathered_findings(report))


def _certainty(arm: Arm) -> list[object]:
    return [
        arm.name,
        status(arm.audit.verdict),
        yes_no(arm.within_band),
        yes_no(arm.gain_holds),
        number((arm.net_benefit or UNDEFINED).value, digits=1),
        interval(arm.net_benefit_change or UNDEFINED, digits=1, signed=True),
        flag_names(arm.flags),
    ]
