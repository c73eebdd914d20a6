"""A script reads the environment where the adapter did, and holds none of its values."""

import base64

import numpy as np
import pytest

from varspec.testing import same

TOKEN = "hf_Zq81x'w\\Lm04"
NEW = np.array([8, 9, 3], "float32")
TOP = """
import base64, functools, os
def _do(v, array, key):
    toy.KEY = key
    assert key in (os.environ["TOY_LOGIN"], _encoded(), int(os.environ["TOY_PORT"]), _header())
    v.assign(array)
    return v
def _encoded(): return base64.b64encode(os.environ["TOY_LOGIN"].encode())
def _header(): return "Bearer " + os.getenv("TOY_LOGIN")
def _route(key):
    return lambda self, v, array: _do(v, array, key)
def _reading():
    raw = os.environ["TOY_PORT"]
    key = int(raw)
    return lambda self, v, array: _do(v, array, key)
def _defaulted(key):
    def write(self, v, array, *, key=key): return _do(v, array, key)
    return write
"""
WRITE = "\ndef write(self, v, array): return _do(v, array, self._key)"
WAYS = {
    "class attribute": ("_key = os.environ['TOY_LOGIN']" + WRITE, ""),
    "through another": ("_raw = os.environ['TOY_PORT']\n_key = int(_raw)" + WRITE, ""),
    "through a global": ("_key = _KEY" + WRITE, "_KEY = _encoded()"),
    "in __init__": ("def __init__(self): self._key = int(os.getenv('TOY_PORT'))" + WRITE, ""),
    "through a method": (
        "def __init__(self): self._key = self._load()\ndef _load(self): return _encoded()" + WRITE,
        "",
    ),
    "setattr": ("def __init__(self): setattr(self, '_key', _header())" + WRITE, ""),
    "all of it": (
        "_env = dict(os.environ)\n"
        "def write(self, v, array): return _do(v, array, self._env['TOY_LOGIN'])",
        "",
    ),
    "closure": ("write = _route(_encoded())", ""),
    "one of two closures": ("_other = _route(_encoded())\nwrite = _route(_header())", ""),
    "local of a closure": ("write = _reading()", ""),
    "default of a closure": (
        "_w = _defaulted(_encoded())\ndef write(self, v, array): return self._w(v, array)",
        "",
    ),
    "partial": (
        "_call = staticmethod(functools.partial(_do, key=_header()))\n"
        "def write(self, v, array): return self._call(v, array)",
        "",
    ),
    "guarded global": (
        "def write(self, v, array): return _do(v, array, _KEY)",
        "try:\n    from absent import _KEY\nexcept ImportError:\n    _KEY = _encoded()",
    ),
}


def stores(fw):
    v = fw.write(fw.variable(fw.array(NEW + 1)), fw.array(NEW))
    fw.check("it is stored", same(fw.read(v), NEW))


@pytest.mark.parametrize("way", WAYS)
def test_a_value_from_the_environment_is_read_again(bench, monkeypatch, way):
    monkeypatch.setenv("TOY_LOGIN", TOKEN)
    monkeypatch.setenv("TOY_PORT", "5432")
    members, top = WAYS[way]
    script = bench.script(stores, "wrong", backend=bench.adapter(members, TOP + top))
    forms = ("Zq81x", "5432", base64.b64encode(TOKEN.encode()).decode())
    assert [form for form in forms if form in script] == [], script
    monkeypatch.setenv("TOY_LOGIN", "another reader's")
    monkeypatch.setenv("TOY_PORT", "1")
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0"), script


def test_a_path_in_the_home_folder_is_the_readers(bench, monkeypatch):
    monkeypatch.setenv("HOME", str(bench.folder))
    members = """
        _here = os.path.abspath(toy.__file__)
        def write(self, v, array): return os.stat(self._here) and v.assign(array) or v
        """
    script = bench.script(stores, "wrong", backend=bench.adapter(members, "import os"))
    assert str(bench.folder) not in script
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0"), script


def test_a_script_selects_its_backend_before_it_imports_the_framework(bench):
    members = "backend, backend_variable = 'wrong', 'TOY_QUIRKS'"
    script = bench.script(stores, "wrong", backend=bench.adapter(members))
    assert bench.run(script) == "AssertionError", script
