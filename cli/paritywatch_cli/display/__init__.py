"""This package shows reports in a terminal. Users' text is never markup or control codes."""
