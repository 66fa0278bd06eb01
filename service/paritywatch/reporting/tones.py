"""This module says which statuses are good or bad, so pages and terminals color them alike."""

_TONES = {
    "good": ("fair", "fairer", "clear", "resolved"),
    "bad": ("unfair", "less_fair", "found", "open"),
    "unsure": ("inconclusive",),
}


def tone(status: str) -> str:
    """Return `good`, `bad`, `unsure` or `neutral` for a verdict or a status."""
    return next((tone for tone, statuses in _TONES.items() if status in statuses), "neutral")
