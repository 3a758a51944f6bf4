"""One function per command, with its settings beside it."""
