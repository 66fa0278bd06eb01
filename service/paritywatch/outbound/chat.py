"""Events as messages for Slack and Microsoft Teams, in which users' text stays text."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from typing import Any, Literal
from urllib.parse import quote

WebhookFormat = Literal["standard", "slack", "teams"]

# Slack refuses a header or a section that is longer.
_HEADER_LENGTH, _SECTION_LENGTH = 150, 3000


@dataclass(frozen=True)
class Notice:
    """An event, in words for a person."""

    title: str
    text: str
    path: str
    """The path of what it links to in the service."""
    link_words: str


def _for_slack(text: str, length: int) -> str:
    """Escape the three characters that start a mention or a link, and cut between whole ones."""
    escaped = [escape(character, quote=False) for character in text]
    fitting = sum(total < length for total in accumulate(map(len, escaped)))
    return "".join(escaped[:fitting]) + "…" * (fitting < len(escaped))


def _slack(notice: Notice, url: str) -> dict[str, Any]:
    """Return the body for an incoming webhook. Only the link is formatted text."""

    def plain(text: str, length: int) -> dict[str, Any]:
        return {"type": "plain_text", "text": _for_slack(text, length), "emoji": False}

    link = f"<{escape(url, quote=False)}|{notice.link_words}>"
    return {
        # Notifications show this in place of the blocks.
        "text": _for_slack(f"{notice.title}. {notice.text}", _SECTION_LENGTH),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "header", "text": plain(notice.title, _HEADER_LENGTH)},
            {"type": "section", "text": plain(notice.text, _SECTION_LENGTH)},
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
        ],
    }


def _teams(notice: Notice, url: str) -> dict[str, Any]:
    """Return an Adaptive Card for a workflow. A `TextRun`, unlike a `TextBlock`, has no Markdown.

    A mention needs an entry in the card's `msteams.entities`, which it never has.
    """

    def paragraph(text: str, **style: str) -> dict[str, Any]:
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}

    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [paragraph(notice.title, weight="bolder", size="medium"), paragraph(notice.text)],
        "actions": [{"type": "Action.OpenUrl", "title": notice.link_words, "url": url}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}


_FORMATS: dict[WebhookFormat, Callable[[Notice, str], dict[str, Any]]] = {
    "slack": _slack,
    "teams": _teams,
}


def chat_message(format: WebhookFormat, notice: Notice, service_url: str) -> dict[str, Any]:
    """Return the body that shows a notice in a chat, with its link under `service_url`."""
    return _FORMATS[format](notice, quote(service_url.rstrip("/") + notice.path, safe=":/[]%"))
