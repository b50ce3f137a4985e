"""Run with `make bench`. Each figure is a ratio from runs that were interleaved with the peer's."""
