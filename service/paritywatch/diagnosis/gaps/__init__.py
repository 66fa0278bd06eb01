"""This package measures the gaps between groups, and accounts for them by feature and by cause."""
