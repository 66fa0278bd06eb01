"""The summary and the findings that say how to read an audit's numbers."""
