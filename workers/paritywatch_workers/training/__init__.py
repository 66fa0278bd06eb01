"""Trains one part of a study: `python -m paritywatch_workers.training FOLDER`.

It needs NumPy and torch and no other library, so that it starts fast and runs on a GPU machine that
has only those.
"""
