"""Planning a study: the models that it trains, and the shards that hold them."""
