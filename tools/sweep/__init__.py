"""The proof that float32 results are correctly rounded: run every input and judge each result."""
