import pytest

from fourfold.kernels.compiler import short_run


@pytest.fixture
def uncompiled():
    """Run small calls as plain Python, which spares compiling a kernel for each type."""
    with short_run(elements=10**7):
        yield
