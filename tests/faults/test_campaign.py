import os

import pytest

from tests.faults.campaign import FAULTS, run_campaign
from tests.support.real_agents import require


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", [4])
async def test_nothing_is_lost_or_leaked_under_faults(tmp_path, seed):
    require(os.geteuid() == 0, "Filling a disk needs one that the test can mount: `make test`.")
    breaches, injected = await run_campaign(tmp_path, seed, faults=len(FAULTS))
    assert not breaches
    assert len(injected) == len(FAULTS)
