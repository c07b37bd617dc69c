import pytest


@pytest.fixture
def agrees():
    """Whether a simulation is within 4.5 standard errors, which chance exceeds once in 150,000."""

    def check(paired, exact=None):
        exact = paired.exact if exact is None else exact
        return abs(paired.simulated - exact) <= 4.5 * paired.standard_error + 1e-12

    return check
