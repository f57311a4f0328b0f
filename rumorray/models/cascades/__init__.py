"""What the models that read a whole prefix at once have in common."""
