"""Computes the constants and polynomials of the transforms."""
