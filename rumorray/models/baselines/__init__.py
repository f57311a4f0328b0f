"""The methods that the papers measure themselves against."""
