"""Webhooks, the events that they subscribe to, and the outbox that delivers those."""
