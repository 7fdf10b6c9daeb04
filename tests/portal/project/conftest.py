import tempfile
from pathlib import Path

import pytest

from portal.project.postgres.cluster import Cluster


@pytest.fixture
def home(bare_env):
    """An empty KEIJI_HOME with an awkward name, set in `bare_env`. Its servers end with it."""
    with tempfile.TemporaryDirectory(prefix="keiji home 掲示 '$x ") as name:
        home = Path(name).resolve()
        home.chmod(0o711)
        bare_env["KEIJI_HOME"] = str(home)
        yield home
        for token in list(home.glob("**/postgres.id")):
            Cluster(token.parent).destroy()
