"""Runs the batches of a table. Once it is seen to be safe, a ZipMap's maps are sent as one array.

Taking a map through Java's public API costs many times as much as computing it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import qavren_jvm as qj
from qavren_jvm._model import Feed, ModelSource
from qavren_jvm._model.zipmaps import Unzipped, unzipped

UNZIP_AFTER_ROWS = 1000
"""It takes a second load, which a small table would not repay."""


class Batches:
    def __init__(
        self, session: qj.OrtSession, model: ModelSource, load: Callable[[bytes], qj.OrtSession]
    ) -> None:
        self._session, self._model, self._load = session, model, load
        self._rows = 0
        self._unzipped: tuple[qj.OrtSession, Unzipped] | None = None

    def run(self, feed: Feed) -> dict[str, Any]:
        if self._unzipped and (tables := _run_unzipped(*self._unzipped, feed)):
            return tables
        results = self._session.run(feed)
        earlier, self._rows = self._rows, self._rows + len(next(iter(feed.values())))
        if earlier < UNZIP_AFTER_ROWS <= self._rows:
            with suppress(qj.QavrenError):
                self._try_unzipping(feed, results)
        return results

    def _try_unzipping(self, feed: Feed, results: dict[str, Any]) -> None:
        """Every row has the same keys, so one batch shows whether this side leaves them intact."""
        if model := unzipped(self._model):
            session = self._load(model.content)
            tables = _run_unzipped(session, model, feed)
            # As text, so that a NaN equals a NaN.
            if tables and all(repr(tables[at].maps()) == repr(results[at]) for at in model.zipmaps):
                self._unzipped = session, model


def _run_unzipped(session: qj.OrtSession, model: Unzipped, feed: Feed) -> dict[str, Any] | None:
    """None where the original must speak for itself: an error, or no maps, on which Java throws."""
    try:
        results = session.run(feed)
        tables = {name: zipmap.table(results[name]) for name, zipmap in model.zipmaps.items()}
    except qj.QavrenError:
        return None
    return results | tables if all(table.values.size for table in tables.values()) else None
