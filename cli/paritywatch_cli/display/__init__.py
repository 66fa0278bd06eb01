"""Reports as tables for a terminal. Users' text is never read as markup or control codes."""
