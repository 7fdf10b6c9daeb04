import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

CHECKOUT = Path(__file__).parents[3]


def files_in(pattern):
    found = (path for path in CHECKOUT.glob(pattern) if path.is_file())
    return {path.relative_to(CHECKOUT).as_posix() for path in found if path.name[0] != "."}


def test_the_wheel_carries_code_templates_static_files_and_the_command(tmp_path):
    (built,) = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])

    with zipfile.ZipFile(built) as wheel:
        names = set(wheel.namelist())
        entry_points = wheel.read(next(name for name in names if "entry_points" in name))
    templates = {f"portal/project/{name}" for name in files_in("templates/**/*")}
    static = files_in("portal/static/**/*")
    catalogs = {name.removesuffix(".po") + ".mo" for name in files_in("portal/locale/**/*.po")}
    code = files_in("portal/**/*.py") | files_in("delivery/**/*.py") | files_in("billing/**/*.py")
    assert templates
    assert static
    assert (templates | static | catalogs | code) - names == set()
    assert b"keiji = portal.project.cli:main" in entry_points
    assert not [name for name in names if name.startswith("tests/")]
