"""Reading, splitting, filtering and mixing sentence pairs."""
