"""Comparisons of each group with the reference, and the verdicts on them."""
