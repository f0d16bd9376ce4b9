import pytest

from tests.support.in_memory import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
