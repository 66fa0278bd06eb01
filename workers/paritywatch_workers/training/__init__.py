"""The process that runs one shard of a study: `python -m paritywatch_workers.training FOLDER`.

This package needs only NumPy and torch, so that it starts fast and runs on a GPU machine that has
nothing else. Torch is imported only if the shard's entry point uses it.
"""
