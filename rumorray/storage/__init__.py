"""Keeping files in a folder or on S3, so that nothing is ever seen half written."""
