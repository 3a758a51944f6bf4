"""The parts of `prepare` and `train`, which are imported only when one of them starts."""
