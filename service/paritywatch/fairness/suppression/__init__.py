"""This package hides an audit's small counts, and whatever would reveal them.

`disclosure` says what a reader can work out from some published counts, `selection` chooses the
counts that are safe together, and `hiding` takes everything else out of the report.
"""
