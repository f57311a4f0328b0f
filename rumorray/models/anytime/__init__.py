"""The anytime detector: several kinds of evidence, weighed anew at every length."""
