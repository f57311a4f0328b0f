"""The two-step model: XGBoost detects a rumor, and Naive Bayes names its topic."""
