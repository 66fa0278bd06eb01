"""Where the service may call, and what it needs to know of a model that it calls."""
