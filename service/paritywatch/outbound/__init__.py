"""The hosts that the service may call, and the specs of the models that it calls."""
