"""What JepHost runs. It has put `java_session` among this script's globals."""

from embedding import embed_from_threads

import qavren_jvm as qj

qj.attach()
embed_from_threads(globals()["java_session"])
