"""The search for subgroups that are served worse. docs/subgroups.md explains the method.

`columns` turns columns into conditions, and `measures` turns an audit's criteria into per-row
`values`. `scan` ranks every subgroup by a quick score, `search` confirms the best with a test that
allows for all of them, and `results` puts them into the report.
"""
