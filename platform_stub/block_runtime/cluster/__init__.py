"""Runs on many machines: DBOS queues the shards; PostgreSQL holds the journal and the limits."""
