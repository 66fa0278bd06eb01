"""This package runs each kind of job in the caller's process, for the library and the command."""
