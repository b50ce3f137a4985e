"""Runs a host's MiniLM session from four threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import psutil

import qavren_jvm as qj


def feed(seed: int) -> dict[str, Any]:
    ids = np.random.default_rng(seed).integers(1000, 20000, (1, 8 + seed))
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def embed_from_threads(java_session: Any) -> None:
    before = psutil.Process().memory_info().rss
    with qj.OrtSession.from_java(java_session) as session, ThreadPoolExecutor(4) as pool:
        for result in pool.map(session.run, map(feed, range(8))):
            print("embedding", *result["last_hidden_state"][0, 0, :4].tolist(), flush=True)
        grown = psutil.Process().memory_info().rss - before
    print(f"grew by {grown / 1e6:.0f} MB", flush=True)
