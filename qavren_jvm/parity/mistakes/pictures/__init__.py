"""Names several mistakes at once in pictures, whose axes here are height, width and channel."""
