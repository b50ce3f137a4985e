"""Where the cases of a comparison come from."""
