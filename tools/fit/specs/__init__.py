"""Each module lists, as `ITEMS`, what goes into the header of its name."""
