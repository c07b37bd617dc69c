"""The cells into which planes through the origin cut space, in whole numbers and so without rounding.

A plane is given by its normal v, and a cell is a set of vectors w that agree on the sign of every v · w.
Add the planes one at a time. A new plane splits each cell that it passes through, and those correspond
to the cells that the earlier planes cut out within it: the same question, one dimension down.
"""

from collections.abc import Iterable, Sequence
from math import gcd
from operator import mul

type Vector = Sequence[int]


def count_cells(normals: Iterable[Vector]) -> int:
    planes = _distinct(normals)
    if _independent(planes):
        return 2 ** len(planes)
    if len(planes[0]) == 2:  # lines through the origin of a plane
        return 2 * len(planes)
    return 1 + sum(count_cells(_within(plane, planes[:i])) for i, plane in enumerate(planes))


def point_in_each_cell(normals: Iterable[Vector], dimension: int) -> list[Vector]:
    planes = _distinct(normals)
    cells: dict[tuple[bool, ...], Vector] = {(): [0] * dimension}  # by their side of each plane so far
    for i, plane in enumerate(planes):
        earlier = planes[:i]
        cells = {(*signs, _dot(plane, w) > 0): w for signs, w in cells.items()}
        # Step off the new plane both ways, by too little to cross an earlier one.
        far = 1 + max((abs(_dot(v, plane)) for v in earlier), default=0)
        for inner in point_in_each_cell(_within(plane, earlier), dimension - 1):
            w = _lift(plane, inner)
            signs = sides(earlier, w)
            for step in (1, -1):
                cells[*signs, step > 0] = [far * a + step * b for a, b in zip(w, plane, strict=True)]
    return list(cells.values())


def sides(normals: Iterable[Vector], w: Vector) -> tuple[bool, ...]:
    return tuple(_dot(v, w) > 0 for v in normals)


def _independent(planes: list[Vector]) -> bool:
    """Whether the normals are linearly independent, so that every choice of sides is a cell."""
    if len(planes) <= 2:
        return True
    if len(planes) > len(planes[0]):
        return False
    rest = _distinct(_within(planes[0], planes[1:]))
    return len(rest) == len(planes) - 1 and _independent(rest)


def _distinct(normals: Iterable[Vector]) -> list[Vector]:
    """Each plane once: its normal in lowest terms, with the first non-zero entry positive."""
    planes: dict[Vector, None] = {}
    for v in normals:
        divisor = gcd(*v) if next(filter(None, v)) > 0 else -gcd(*v)
        planes[tuple([a // divisor for a in v])] = None
    return list(planes)


def _within(plane: Vector, others: list[Vector]) -> list[Vector]:
    """The normals of the other planes within `plane`, whose equation eliminates one coordinate."""
    p = _pivot(plane)
    kept = [j for j in range(len(plane)) if j != p]
    return [[plane[p] * v[j] - v[p] * plane[j] for j in kept] for v in others]


def _lift(plane: Vector, inner: Vector) -> Vector:
    """The point of `plane` with these coordinates within it."""
    p = _pivot(plane)
    w = [plane[p] * a for a in inner]
    w.insert(p, -_dot([*plane[:p], *plane[p + 1 :]], inner))
    return w


def _pivot(plane: Vector) -> int:
    return next(j for j, a in enumerate(plane) if a)


def _dot(v: Vector, w: Vector) -> int:
    return sum(map(mul, v, w))
