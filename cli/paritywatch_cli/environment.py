"""This module keeps another application's environment variables from configuring our libraries."""

import os

# Celery prefers its variables to any setting, imports the modules that they name, and starts Django
# if it sees its settings. prometheus_client would write our metrics among the other application's.
_FOREIGN = ("CELERY_", "DJANGO_SETTINGS_MODULE", "PROMETHEUS_MULTIPROC_DIR")


def drop_foreign_variables() -> None:
    """Remove them from this process. Some are read on import, so this must come first."""
    for name in list(os.environ):
        if name.upper().startswith(_FOREIGN):
            del os.environ[name]
