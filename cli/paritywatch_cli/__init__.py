"""The `paritywatch` command is the one place that wires the API and the workers together."""
