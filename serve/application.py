"""The application for `serve run` and `serve deploy`. config.yaml shows its arguments."""

from rumorray.workflows.serve import application

__all__ = ["application"]
