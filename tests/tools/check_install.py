"""Checks that varspec works from any folder, installed from a wheel and from a local git URL."""

import json
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def run(*command, cwd=None):
    subprocess.run([str(word) for word in command], cwd=cwd, check=True)


def check(scripts, folder):
    folder.mkdir()
    outputs = ["--json", "run.json", "--html", "run.html"]
    run(scripts / "varspec", "run", "--strict", "--clause", "reinit", *outputs, cwd=folder)
    run(scripts / "varspec", "explain", "reinit.again", cwd=folder)
    suite = ["--pyargs", "varspec.conformance", "-k", "reinit.again", "-p", "no:cacheprovider"]
    run(scripts / "pytest", "-q", *suite, cwd=folder)
    report = json.loads((folder / "run.json").read_text())
    assert report["complete"]
    assert {result["verdict"] for result in report["results"]} == {"pass"}
    assert sorted(path.name for path in folder.iterdir()) == ["run.html", "run.json"]


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # By way of the sdist, which therefore has to be whole too.
        run(sys.executable, "-m", "build", "--outdir", scratch / "dist", CHECKOUT)
        [wheel] = (scratch / "dist").glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            top = {entry.partition("/")[0] for entry in archive.namelist()}
        assert {entry for entry in top if not entry.endswith(".dist-info")} == {"varref", "varspec"}

        venv.create(scratch / "env", with_pip=True)
        scripts = scratch / "env" / ("Scripts" if sys.platform == "win32" else "bin")
        for index, source in enumerate([wheel, f"git+{CHECKOUT.as_uri()}"]):
            run(scripts / "python", "-m", "pip", "uninstall", "-qy", "varspec")
            run(scripts / "python", "-m", "pip", "install", "-q", source)
            check(scripts, scratch / f"elsewhere-{index}")


if __name__ == "__main__":
    main()
