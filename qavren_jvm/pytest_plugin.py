"""Registered with pytest through an entry point."""
