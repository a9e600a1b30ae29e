"""Measuring the error of the transforms, and of torch's, against the reference."""
