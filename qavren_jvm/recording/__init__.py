"""Recordings of Java applications: making, reading, replaying and migrating them."""
