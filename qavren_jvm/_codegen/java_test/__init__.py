"""`java-test`: a Maven project that tests a model against Python's outputs, with no Python."""
