"""The fast paths: Java objects that are built once for a kind of call, and then reused."""
