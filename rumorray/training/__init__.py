"""The one torch loop, the λ solver and DeepSpeed. Nothing here knows Ray."""
