"""Settings of the process, and options of a session and of a run."""

from qavren_jvm._options.declaration import Declared, Flag, declared, option
from qavren_jvm._options.enums import ExecutionMode, LogLevel, OptLevel, OrtEnum
from qavren_jvm._options.providers import CPU, Negotiation, Provider
from qavren_jvm._options.run import RunOptions, Switch
from qavren_jvm._options.session import SessionOptions
from qavren_jvm._options.settings import Settings, configure, current_settings
