"""Cells to values, by the role that a spec gives their column."""
