"""IDMO and IDMO-SA: interval detection with a multi-objective loss."""
