"""The project file, fingerprints, atomic writes, progress and errors."""
