"""The figures by which detectors are judged."""
