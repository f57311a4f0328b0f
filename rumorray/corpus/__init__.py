"""Cascades: their schema, their readers, their splits and a synthetic sample."""
