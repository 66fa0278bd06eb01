"""Short ways to make a small audit, and to find things in its report."""

import re

import numpy as np

import paritywatch

COMPAS = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}


def audit(spec=None, **columns):
    """Each column's name gives its role: y, p, s(core), g(roup), w(eight) and who."""
    roles = {"y": "label", "p": "prediction", "s": "score", "w": "weight", "who": "subject"}
    implied = {role: name for name, role in roles.items() if name in columns}
    return paritywatch.audit(columns, **{"sensitive": ["g"]} | implied | (spec or {}))


def columns_of(**groups):
    """The columns g, y and p of groups given as (tp, fp, tn, fn)."""
    counts = np.ravel(list(groups.values()))
    return {
        "g": np.repeat(list(groups), 4).repeat(counts),
        "y": np.tile([1, 0, 0, 1], len(groups)).repeat(counts),
        "p": np.tile([1, 1, 0, 0], len(groups)).repeat(counts),
    }


def from_counts(spec=None, **groups):
    """An audit of groups given as (tp, fp, tn, fn)."""
    return audit(spec, **columns_of(**groups))


def screening(seed, rows, shares=(0.5, 0.5), prevalence=0.2, separation=1.5):
    """Columns of a calibrated model that treats the groups a, b, ... alike."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < prevalence).astype(int)
    evidence = separation * (separation * (y - 0.5) + rng.normal(size=rows))
    s = 1 / (1 + (1 - prevalence) / prevalence * np.exp(-evidence))
    return {"g": rng.choice(list("abcdefgh"[: len(shares)]), rows, p=shares), "y": y, "s": s}


def sentences(report):
    return re.split(r"(?<=\.) (?=[A-Z])", report.summary)


def group(report, name, attribute=0):
    (found,) = (each for each in report.attributes[attribute].groups if each.name == name)
    return found


def comparison(report, criterion="statistical_parity", name=None, attribute=0):
    (found,) = (
        each
        for each in report.attributes[attribute].comparisons
        if each.criterion == criterion and name in (None, each.group)
    )
    return found


def findings(report):
    return {finding.code: finding for finding in report.findings}


def triple(estimate):
    return estimate.value, estimate.low, estimate.high


def leaves(report):
    """Everything that a report says but its provenance, flat, so that `approx` can compare it."""

    def walk(node, path):
        if isinstance(node, dict | list):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from walk(child, f"{path}.{key}")
        else:
            yield path, node

    return dict(walk(report.model_dump(exclude={"provenance"}), ""))


def clustered(seed, subjects=40, rows=6):
    """Columns of people whose rows resemble each other, in the groups a and b."""
    rng = np.random.default_rng(seed)
    who = np.arange(subjects).repeat(rng.integers(2, 2 * rows - 1, subjects))
    y = (rng.random(subjects)[who] + rng.normal(0, 0.3, len(who)) > 0.5).astype(int)
    z = y - 0.5 + rng.normal(0, 1, subjects)[who] + rng.normal(0, 0.7, len(who))
    return {"who": who, "g": np.array(["a", "b"])[who % 2], "y": y, "s": 1 / (1 + np.exp(-z))}
