"""Feature aggregation: a cascade's keywords and its growth, with a network for each deadline."""
