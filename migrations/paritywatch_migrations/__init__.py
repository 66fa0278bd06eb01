"""The database schema's history, as Alembic migrations."""
