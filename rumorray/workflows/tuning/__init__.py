"""Sweeps over a model's settings, and the two studies of IDMO-SA."""
