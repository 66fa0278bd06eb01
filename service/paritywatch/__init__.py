"""Fairness audits with intervals that respect who the rows belong to."""
