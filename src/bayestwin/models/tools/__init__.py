"""Evaluating, compiling, sampling and approximating any PyMC model."""
