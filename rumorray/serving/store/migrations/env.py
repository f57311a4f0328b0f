"""Alembic's entry point. `Database.migrate` hands it an open transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
