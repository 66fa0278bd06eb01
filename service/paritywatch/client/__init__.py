"""This package is the client of a running service, for Python programs and for the command."""

from paritywatch.client.client import Client
from paritywatch.client.replies import Dataset, Job

__all__ = ["Client", "Dataset", "Job"]
