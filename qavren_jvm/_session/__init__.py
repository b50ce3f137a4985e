"""The session that users hold, on any backend."""
