"""Deployed models: their batches, windows and schedules, and when an audit deserves an alert."""

from paritywatch.monitoring.overview import DeploymentOverview

__all__ = ["DeploymentOverview"]
