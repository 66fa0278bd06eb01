"""The `paritywatch` command: the one place that wires the API and the workers together."""
