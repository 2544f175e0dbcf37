import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "fourfold",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fourfold")


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with published values, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "reference"
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail("../shared/reference is missing")
        pytest.skip("the published reference data (../shared/reference) is not here")
    return folder
