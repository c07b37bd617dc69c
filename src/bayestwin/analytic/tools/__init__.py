"""What the closed forms are made of: scipy distributions, mixtures and quadrature."""
