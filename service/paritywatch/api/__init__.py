"""The HTTP interface: one module for each resource, and a few for what they share."""
