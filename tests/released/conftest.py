import pytest

from tests.released.release import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param
