"""The parts of `analytic/regression.py`: its Gaussian algebra, its other posteriors, and model choice."""
