"""From raw text to word ids and word vectors."""
