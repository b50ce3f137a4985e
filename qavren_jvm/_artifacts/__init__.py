"""Finds the JVM and the jars, and downloads and caches jars. Nothing here starts Java."""
