"""Settings for every test, and for the processes that tests start."""

import os

from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
