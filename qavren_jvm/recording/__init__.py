"""The stored format of a recording, and the launcher that makes one."""
