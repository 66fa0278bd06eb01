"""From trained shards to a study's report, predictions and stored models."""
