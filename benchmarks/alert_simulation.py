"""Do alerts stay quiet inside the band, catch a bias, and detect what they say they can?

python -m benchmarks.alert_simulation [--years N] [--runs N]

All schedules are daily, with a seven-day window and equal groups.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from paritywatch.fairness import read_inputs
from paritywatch.fairness.auditing import report_and_judgment
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.verdicts.band import outside
from paritywatch.monitoring.alpha_spending import alert_confidence, tick_alpha
from paritywatch.monitoring.detectable_effect import smallest_detectable
from paritywatch.monitoring.looks import Look
from paritywatch.stats import intervals
from paritywatch.stats.clusters import Clusters
from paritywatch.stats.intervals import Interval
from paritywatch.stats.proportions import ContingencyTable
from paritywatch.table import Table

ALPHA, BAND, DAYS, WINDOW = tick_alpha("0 0 * * *"), (0.8, 1.2), 365, 7
ONE_RATE = AuditSpec(prediction="p", sensitive=["g"], subject="who", reference={"g": "a"})
FOUR_CRITERIA = AuditSpec(label="y", prediction="p", sensitive=["g"], reference={"g": "a"})


@dataclass(frozen=True)
class Traffic:
    """Each day's people are new. With `visits` above 1, one person's decisions correlate."""

    rows_a_day: int = 1000
    reference_rate: float = 0.3
    visits: int = 1
    correlation: float = 0.0

    @property
    def people(self):
        """In one group, on one day."""
        return self.rows_a_day // 2 // self.visits

    def hits(self, random, ratio, days):
        """Positive decisions by group, day and person."""
        rates = self.reference_rate * np.array([1, ratio])[:, None, None]
        shape = (2, days, self.people)
        if self.correlation:
            spread = 1 / self.correlation - 1
            rates = random.beta(rates * spread, (1 - rates) * spread, shape)
        return random.binomial(self.visits, rates, shape)


def ratios_of_a_year(traffic, hits, known=1.0):
    """Every window's interval at once, as a function of the confidence. It is the audit's own
    code, with windows in the place of groups. `known` is the share of people whose rows are in."""
    hits = hits[..., : int(known * traffic.people)]
    if traffic.visits == 1:
        hits, visits = hits.sum(-1, keepdims=True), hits.shape[-1]
    else:
        visits = traffic.visits
    people = np.lib.stride_tricks.sliding_window_view(hits, WINDOW, axis=1).reshape(2 * DAYS, -1)

    def counts(selected, rows):
        return np.array([rows - selected, selected], float)

    totals, clusters, each = counts(people.sum(1), visits * people.shape[1]), None, None
    if traffic.visits > 1:
        sizes, subjects = np.full(2 * DAYS, people.shape[1]), np.arange(people.size)
        clusters = Clusters(subjects, subjects, subjects // people.shape[1], sizes, shared=False)
        each = counts(people.ravel(), visits)
    table = ContingencyTable(totals, totals, totals, clusters, each, np.ones(2 * DAYS))
    (rate,) = table.proportions([((1,), (0,))])

    def at(confidence):
        reference, group = (
            Interval(*ends) for ends in np.split(np.array(rate.at(confidence)), 2, 1)
        )
        return intervals.ratio(group, reference)

    return at


def false_alerts(traffic, ratio, years, revisions=1, seed=0):
    """The shares of years with an alert, and with an audit whose own verdict is unfair."""
    random, alerted, judged_unfair = np.random.default_rng(seed), 0, 0
    for _ in range(years):
        hits, strict, plain = traffic.hits(random, ratio, DAYS + WINDOW - 1), False, False
        for revision in range(1, revisions + 1):
            at = ratios_of_a_year(traffic, hits, revision / revisions)
            strict |= outside(*at(alert_confidence(ALPHA, revision, 1))[1:], BAND).any()
            plain |= outside(*at(0.95)[1:], BAND).any()
        alerted, judged_unfair = alerted + strict, judged_unfair + plain
    return alerted / years, judged_unfair / years


def look(traffic, hits, spec=ONE_RATE, random=None):
    """One window through the whole audit. Labels, if needed, agree with 4 decisions in 5."""
    decisions = (np.arange(traffic.visits) < hits[..., None]).ravel()
    rows = np.arange(len(decisions))
    columns = {
        "p": decisions.astype(int),
        "g": np.where(rows < len(rows) // 2, "a", "b").tolist(),
        "who": rows // traffic.visits,
    }
    if spec.label:
        columns["y"] = (decisions ^ (random.random(len(rows)) < 0.2)).astype(int)
    seen = read_inputs(Table.of(columns, spec.columns()), spec)
    return Look(*report_and_judgment(seen), ALPHA)


def alerts(look):
    return any(gap.unfair_at(look.confidence) for gap in look.gaps.values())


def days_until_caught(traffic, ratio, random):
    """A fair model turns unfair overnight. Infinity if a week does not show it."""
    week = [traffic.hits(random, each, WINDOW) for each in (1, ratio)]
    hits = np.concatenate(week, axis=1)
    for day in range(1, WINDOW + 1):
        if alerts(look(traffic, hits[:, day : day + WINDOW], FOUR_CRITERIA, random)):
            return day
    return np.inf


def power_at_the_stated_limit(traffic, side, runs, seed=0):
    """The limit that a fair model's windows state, and how often one window catches that ratio."""
    random = np.random.default_rng(seed)
    fair = (look(traffic, traffic.hits(random, 1, WINDOW)) for _ in range(9))
    limit = np.median([getattr(smallest_detectable(each)[0], side) for each in fair])
    caught = [alerts(look(traffic, traffic.hits(random, limit, WINDOW))) for _ in range(runs)]
    return limit, np.mean(caught)


QUIET = [
    ("1,000 rows a day", Traffic(), 1),
    ("and 4 revisions of each window", Traffic(), 4),
    ("40 rows a day", Traffic(40), 1),
    ("a reference rate of 0.02", Traffic(1000, 0.02), 1),
    ("10 people a day, 10 alike rows each", Traffic(100, 0.3, 10, 0.5), 1),
    ("60 people a day, 5 alike rows each", Traffic(300, 0.1, 5, 0.3), 1),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=500)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()

    print("Years with an alert (and with an unfair audit), at a true ratio of 0.8 and of 1.2")
    for name, traffic, revisions in QUIET:
        shares = [false_alerts(traffic, edge, arguments.years, revisions) for edge in BAND]
        print(f"  {name:40}", *(f"{strict:6.1%} ({plain:.0%})" for strict, plain in shares))

    random = np.random.default_rng(0)
    days = np.array([days_until_caught(Traffic(), 0.5, random) for _ in range(arguments.runs)])
    print(f"A ratio of 0.5 is caught within a week in {np.mean(days <= WINDOW):.1%} of runs,")
    print(f"  on day {np.median(days):g} at the median and by day {days.max():g} at the latest")

    print("Windows that alert at the stated smallest detectable ratio")
    for name, traffic, _ in (QUIET[0], QUIET[2], QUIET[5]):
        found = [power_at_the_stated_limit(traffic, s, arguments.runs) for s in ("below", "above")]
        print(f"  {name:40}", *(f"{limit:5.2f}: {power:.0%}" for limit, power in found))


if __name__ == "__main__":
    main()
