"""What the networks that read the source alone have in common."""
