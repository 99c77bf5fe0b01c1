import json
import subprocess
import sys
import zipfile

from tests.support import ROOT, run_process


def test_the_wheel_holds_one_package_and_every_example_validates_on_one_ledger(cli, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall("site")
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"harness"}
    assert "harness/py.typed" in names
    assert not [name for name in names if "__pycache__" in name]

    assert run_process("init", tmp_path / "starter", cwd="site").returncode == 0
    studies = sorted((tmp_path / "starter" / "configs").glob("*.yaml"))
    assert [study.name for study in studies] == sorted(
        file.name for file in (ROOT / "configs").glob("*.yaml")
    )
    for study in studies:
        results = json.loads(cli("validate", study, "--json", "--tables", "none").out)
        assert results["look"] == 1
        assert results["plan"]["trials"] == results["selection"]["candidates"]  # none shares an asset
        assert results["market"]["simulated"] == (study.stem != "quickstart")
    assert cli("init", tmp_path / "starter").status == 2
