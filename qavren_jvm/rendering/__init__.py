"""A report as terminal text, JUnit XML and HTML."""
