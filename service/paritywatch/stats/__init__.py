"""Statistics on arrays: estimators, their intervals, folds and multiple testing.

Nothing here knows about fairness, tables or reports. docs/statistics.md explains the methods.
"""
