"""This package renders a report as one HTML page that holds no script and fetches nothing."""

from paritywatch.rendering.pages import render

__all__ = ["render"]
