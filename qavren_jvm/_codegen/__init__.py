"""Source code that is written for the user."""
