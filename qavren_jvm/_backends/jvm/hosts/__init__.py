"""Working with a Java application that shares this process."""
