"""Real models, and the verdict that a default install must give on each. Run `make zoo`."""
