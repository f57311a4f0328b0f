"""The database, which is the truth. What a replica holds in memory is only a cache of it."""
