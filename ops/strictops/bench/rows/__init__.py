"""Each module here has a function rows() that yields its part of the benchmark."""
