"""The depression detector: a Transformer over one or more streams of steps."""
