"""Win back the digits of a least-squares solution that QR loses when Φ is ill-conditioned."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayestwin.analytic.linear.rows import BLOCK, RowSummary, column_lengths

WELL_CONDITIONED = 100  # up to this condition number, QR alone keeps 12 digits


def refine(
    w: np.ndarray, rows: RowSummary, Phi: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each round solves RᵀR·step = Φᵀ(y − Φw), with the right side worked in twice the precision."""
    if lapack.dtrcon(rows.R / column_lengths(rows.R))[0] * WELL_CONDITIONED * rows.size > 1:
        return w
    size = max(BLOCK // rows.size, 256)
    for _ in range(3):
        pieces = []
        for first in range(0, len(y), size):
            part = slice(first, first + size)
            high, low = _dot(np.column_stack([y[part], Phi[part]]), np.r_[1, -w]) * weights[part]
            pieces += [*_dot(Phi[part].T, high), low @ Phi[part]]
        gradient = _dot(np.array(pieces).T, np.ones(len(pieces)))[0]
        step = solve_triangular(rows.R, solve_triangular(rows.R, gradient, trans="T"))
        w = w + step
        if (np.abs(step) <= 1e-10 * np.abs(w)).all():
            break
    return w


def _dot(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """matrix @ vector to about 30 digits, as the rounded result and what the rounding lost."""
    products = matrix * vector
    (a, a_rest), (b, b_rest) = _halves(matrix), _halves(vector)
    lost = ((a * b - products) + a * b_rest + a_rest * b) + a_rest * b_rest  # Dekker: exact
    # Rounded to a common last place, the products add without error, and what is left over is tiny.
    anchor = np.ldexp(2.0, np.frexp(np.abs(products).sum(axis=1, keepdims=True))[1])
    rounded = (products + anchor) - anchor
    exact, rest = rounded.sum(axis=1), ((products - rounded) + lost).sum(axis=1)
    return np.array([exact + rest, (exact - (exact + rest)) + rest])


def _halves(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two parts of 26 bits each, whose products are exact."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high
