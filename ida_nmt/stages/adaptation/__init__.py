"""The parts of an `adapt` run. They need torch, so they are imported only when one starts."""
