"""Each command has a module, and imports what it needs as it runs, so that `--help` is quick."""
