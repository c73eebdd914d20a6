"""Installs Chainer with ChainerX into the running environment, unless ChainerX is there already.

    python tests/tools/build_chainerx.py

Chainer's wheel leaves ChainerX out unless asked, and its CMake files clone four libraries. This
builds the source release against the system's copies instead, without optimisation or CUDA. The
environment needs adapters/requirements/chainer.txt. CMAKE_BUILD_PARALLEL_LEVEL limits the jobs.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

VERSION = "7.8.1"

# By Debian's and Ubuntu's package names.
PROGRAMS = {"cmake": "cmake", "make": "make", "g++": "c++"}
HEADERS = {
    "libabsl-dev": "absl/types/optional.h",
    "libgtest-dev": "gtest/gtest.h",
    "libmsgsl-dev": "gsl/gsl",
    "pybind11-dev": "pybind11/detail/common.h",
}

OPTIONS = {
    "CHAINER_BUILD_CHAINERX": "1",
    "CHAINERX_BUILD_TYPE": "Debug",
    "CHAINERX_ENABLE_BLAS": "OFF",
    "CHAINERX_ENABLE_LAPACK": "OFF",
}

SYSTEM_LIBRARIES = """\
# pybind11
find_package(pybind11 REQUIRED)
find_package(absl REQUIRED)

"""


def has_chainerx():
    code = "import chainerx; raise SystemExit(not chainerx.is_available())"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def has_header(header):
    code = f"#if !__has_include(<{header}>)\n#error\n#endif\n"
    probe = subprocess.run(["c++", "-E", "-xc++", "-"], input=code.encode(), capture_output=True)
    return probe.returncode == 0


def missing_packages():
    missing = [package for package, program in PROGRAMS.items() if not shutil.which(program)]
    # Without a compiler nothing can be looked for, and naming a package twice does no harm.
    absent = [p for p, header in HEADERS.items() if "g++" in missing or not has_header(header)]
    return missing + absent


def pip(*arguments, env=None):
    # A cached wheel may be one without ChainerX.
    options = ["--no-build-isolation", "--no-cache-dir", "--quiet"]
    command = [sys.executable, "-m", "pip", *arguments, *options]
    if subprocess.run(command, env=env).returncode:
        sys.exit(f"ChainerX was not built: `pip {arguments[0]}` failed, as shown above.")


def download(folder):
    pip("download", f"chainer=={VERSION}", "--no-deps", "--no-binary=chainer", "--dest", folder)
    with tarfile.open(folder / f"chainer-{VERSION}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"chainer-{VERSION}"


def patch(source):
    cmake = source / "chainerx_cc/CMakeLists.txt"
    text = cmake.read_text(encoding="utf-8")
    clones = text[text.index("# pybind11\n") : text.index("#------\n# Test\n")]
    text = text.replace(clones, SYSTEM_LIBRARIES)
    # Today's compilers warn of more than those of 2019, and debugging symbols only cost time.
    text = text.replace(" -g -Wall -Wextra", " -w").replace(" -Werror", "")
    cmake.write_text(text, encoding="utf-8")

    helper = source / "chainerx_build_helper.py"
    text = helper.read_text(encoding="utf-8")
    text = text.replace("import distutils\n", "import distutils.version\n")
    helper.write_text(text, encoding="utf-8")


def main():
    if has_chainerx():
        print("ChainerX is installed already.")
        return
    if missing := missing_packages():
        sys.exit(
            "ChainerX needs system packages that were not found. On Debian or Ubuntu:\n"
            f"    sudo apt-get install {' '.join(missing)}"
        )
    print(f"Building Chainer {VERSION} with ChainerX. This takes several minutes.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        source = download(Path(folder))
        patch(source)
        jobs = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
        pip("install", source, env={**jobs, **os.environ, **OPTIONS})
    if not has_chainerx():
        sys.exit("ChainerX was built but does not import: try `python -c 'import chainerx'`.")


if __name__ == "__main__":
    main()
