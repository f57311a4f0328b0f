"""Known claims: fact-checks that count at once, with any detector or with none."""
