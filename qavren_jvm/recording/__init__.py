"""The stored format of a recording, and the launcher that makes one."""

from qavren_jvm.recording.folders import RecordedSession, read_recording
from qavren_jvm.recording.runs import Run

__all__ = ["RecordedSession", "Run", "read_recording"]
