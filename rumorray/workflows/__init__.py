"""What users ask for, from data to a result."""
