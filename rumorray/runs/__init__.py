"""The folder that one training writes, and reading it back."""
