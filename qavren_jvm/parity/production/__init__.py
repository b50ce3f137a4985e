"""What works on this machine, and will fail or give other outputs in production."""
