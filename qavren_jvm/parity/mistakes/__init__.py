"""Names what turns one side's inputs into the other's."""
