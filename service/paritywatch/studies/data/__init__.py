"""A study's data: its cohort, features, streams and folds."""
