"""Trains one part of a study: `python -m paritywatch_workers.training FOLDER`.

It imports the standard library, NumPy and torch and nothing else, so that it starts fast and runs
on a GPU machine that has only those.
"""
