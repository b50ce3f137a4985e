"""Finds, downloads and caches jars. Nothing here needs a JVM."""
