"""Installs the project as a user would, and serves from outside the checkout, beside the user's own packages."""

import subprocess
import sys
import venv

import pytest

from tests.needs import ROOT
from tests.serving import serve

COMMON_NAMES = ("app", "query", "config")


def pip(python, *arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--python", python, *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def package(request, tmp_path_factory):
    if request.param == "git URL":
        return f"git+{ROOT.as_uri()}"
    folder = tmp_path_factory.mktemp("wheel")
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_it_serves_beside_a_users_own_packages_and_writes_nothing_into_itself(environment, package, tmp_path):
    python = environment / "bin" / "python"
    pip(python, "uninstall", "--yes", "vitrine-mcp")
    pip(python, "install", "--constraint", ROOT / "constraints.txt", package)
    [installed] = environment.glob("lib/*/site-packages")
    record = next(installed.glob("vitrine_mcp-*.dist-info")) / "RECORD"
    folders = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert folders - {"..", record.parent.name} == {"vitrine", "vitrine_groq"}

    for name in COMMON_NAMES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('imported the wrong package')")
    files = set(installed.glob("vitrine*/**/*"))
    with serve(program=[environment / "bin" / "vitrine"], cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}) as server:
        assert server.agent.at("shop").query('count(*[_type == "product"])') > 0
        assert server.agent.http.get("/console/sign-in").status_code == 200
    assert set(installed.glob("vitrine*/**/*")) == files

    library = "from vitrine_groq import Dataset; print(Dataset([{'_id': 'a'}]).query('*[0]._id'))"
    assert subprocess.check_output([python, "-c", library], cwd=tmp_path, text=True) == "a\n"
