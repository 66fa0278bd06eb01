"""Scoring rows with a deployed model: table -> typed columns -> batches -> replies -> scores."""

from paritywatch_workers.probing.client import EndpointScorer, open_endpoint

__all__ = ["EndpointScorer", "open_endpoint"]
