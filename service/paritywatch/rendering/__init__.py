"""Report -> one HTML page that holds no script and fetches nothing."""

from paritywatch.rendering.pages import Renderable, render

__all__ = ["Renderable", "render"]
