"""Do alerts stay quiet for a healthy model, catch a fault, and detect what they say they can?

python -m benchmarks.alert_simulation [--runs N] [--unscreened] [PART ...]

All schedules are daily, with a seven-day window and equal groups.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.alert_traffic import DAYS, WINDOW, Traffic, Year
from paritywatch.monitoring.alerts.state import AlertState

LATE = (0, 1, 3, 10)
FAULT_DAY = 42
QUIET = {
    "1,000 rows a day": Traffic(1000, labeled=True),
    "40 rows a day": Traffic(40, labeled=True),
    "200 a day, late outcomes and 4 revisions": Traffic(200, labeled=True, delays=LATE),
    "the same from 2,000 people who return": Traffic(200, labeled=True, delays=LATE, people=1000),
    "ratio 0.8, 1,000 rows a day": Traffic(1000, 0.8),
    "ratio 1.2, 1,000 rows a day": Traffic(1000, 1.2),
    "ratio 0.8, 40 rows a day": Traffic(40, 0.8),
    "ratio 0.8, reference rate 0.02": Traffic(1000, 0.8, 0.02),
    "ratio 0.8, 40 a day from 600 who return": Traffic(40, 0.8, people=300),
}
# With no separation, the other three rates share the alpha and tell no more than the first.
LASTING = {
    "200 rows a day": Traffic(200, 0.7),
    "200 rows a day, four criteria": Traffic(200, 0.7, labeled=True, separation=0),
    "40 rows a day": Traffic(40, 0.7),
    "40 rows a day, four criteria": Traffic(40, 0.7, labeled=True, separation=0),
}
SUDDEN = {
    "ratio 0.5, 1,000 rows a day": (Traffic(1000, 0.5, labeled=True, separation=0), "unfair"),
    "shuffled scores, 1,000": (Traffic(1000, labeled=True, fault="shuffled"), "performance_drop"),
    "shuffled scores, 200": (Traffic(200, labeled=True, fault="shuffled"), "performance_drop"),
    "scores of zero, 1,000": (Traffic(1000, fault="zero"), "selection_shift"),
    "scores of zero, 200": (Traffic(200, fault="zero"), "selection_shift"),
}


def first_alerts(traffic, runs, kind=None, days=DAYS, screened=True):
    """Return the day of each run's first alert."""
    random = np.random.default_rng(0)
    years = (Year(traffic, random, days) for _ in range(runs))
    return np.array([year.first_alert(kind, screened=screened) for year in years])


def days_until_caught(traffic, kind, runs, screened=True):
    """A healthy model breaks overnight. Infinity if four weeks do not show it."""
    broken = replace(traffic, fault_day=FAULT_DAY)
    return first_alerts(broken, runs, kind, FAULT_DAY + 28, screened) - FAULT_DAY


def power_at_the_stated_limit(traffic, side, runs, lasting=False):
    """Return the limit that a fair model's schedule states, and how often that ratio is caught."""
    random, days = np.random.default_rng(1), 112 + WINDOW if lasting else WINDOW

    def stated(year):
        tick = days - (year.start.weekday() + days) % 7 if lasting else days
        [found] = year.after(AlertState(), tick, tick).detectable
        return getattr(found.lasting if lasting else found, side)

    limit = np.median([stated(Year(traffic, random, days)) for _ in range(9)])
    return limit, np.isfinite(first_alerts(replace(traffic, ratio=limit), runs, days=days)).mean()


def quiet(runs, screened):
    print("Years with an alert of any kind")
    for name, traffic in QUIET.items():
        print(
            f"  {name:44}{np.isfinite(first_alerts(traffic, runs, screened=screened)).mean():.1%}"
        )


def lasting(runs, screened):
    print("Years in which a ratio of 0.7 is caught")
    for name, traffic in LASTING.items():
        days = first_alerts(traffic, runs, "unfair", screened=screened)
        print(
            f"  {name:44}{np.isfinite(days).mean():.1%}, at the median on day {np.median(days):g}"
        )


def sudden(runs, screened):
    print("Days until a sudden fault is caught: the median, and the slowest run")
    for name, (traffic, kind) in SUDDEN.items():
        days = days_until_caught(traffic, kind, runs, screened)
        print(f"  {name:44}{np.median(days):g}, {days.max():g}")


def detectable(runs, _):
    print("Runs that alert at the stated ratios below and above: in a week, and in 16 weeks")
    for name, traffic in {
        "1,000 rows a day": Traffic(1000),
        "40 rows a day": Traffic(40),
        "200 a day from 600 people who return": Traffic(200, people=300),
    }.items():
        found = [
            power_at_the_stated_limit(traffic, side, runs, long)
            for long in (False, True)
            for side in ("below", "above")
        ]
        print(f"  {name:44}", *(f"{limit:5.2f}: {power:.0%}" for limit, power in found))


def main():
    parts = {part.__name__: part for part in (quiet, lasting, sudden, detectable)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--unscreened", action="store_true", help="Run every audit, which is slow.")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.runs, not arguments.unscreened)


if __name__ == "__main__":
    main()
