"""The parts of a replay: how a session is set up again, and what went wrong in it."""
