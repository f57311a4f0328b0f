"""From any detector's logits to probabilities, decisions and triage."""
