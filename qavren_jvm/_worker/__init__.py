"""The process in which one side of a comparison runs. It lies outside `parity` to start quickly."""
