"""The life of the JVM in this process: its start, its threads, a fork and the exit."""
