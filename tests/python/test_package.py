"""The installed package as a whole: its command, its imports and the documented examples."""

import ast
import json
import os
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import gplvm

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_fits_the_same_model(waves, tmp_path):
    (script,) = [
        file for file in metadata.files("gplvm") if file.parts[-3:] == ("..", "bin", "gplvm")
    ]
    lines = [",".join([*map(repr, row), "xy"[n % 2]]) for n, row in enumerate(waves.tolist())]
    (tmp_path / "y.csv").write_text("\n".join(["a,b,c,d,e,f,kind", *lines]))
    flags = "fit y.csv -o m.npz --latent-dim 2 --inducing 8 --steps 20 --json".split()
    summary = json.loads(run(script.locate(), *flags, cwd=tmp_path))
    loaded = gplvm.GPLVM.load(tmp_path / "m.npz")
    ours = gplvm.GPLVM(2, 8, max_iter=20).fit(waves)
    assert summary["elbo"] == loaded.elbo_ == ours.elbo_
    assert_array_equal(loaded.embedding_, ours.embedding_)
    assert loaded.row_labels_ == {"kind": ["x", "y"] * 30}
    assert list(loaded.feature_names_in_) == list("abcdef")


def test_importing_and_computing_load_no_extra_and_nothing_of_nvidias(tmp_path):
    program = """
import sys, gplvm
gplvm.GPLVM(1, 2, max_iter=2, device="cpu").fit([[0, 1], [1, 3], [2, 2]])
print(*sys.modules, open("/proc/self/maps").read())
"""
    words = run(sys.executable, "-c", program, cwd=tmp_path).split()
    assert not {"torch", "GPy", "matplotlib"} & set(words)
    files = {os.path.basename(word) for word in words if word.startswith("/")}
    assert any(name.startswith("libgplvm.so") for name in files)
    assert not [n for n in files if n.startswith(("libcud", "libcub", "libnv", "libgplvm_cuda"))]


def test_a_missing_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "gplvm.torch", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"\[torch\]"):
        __import__("gplvm.torch")


def test_the_stub_lists_what_the_native_module_has():
    assert resources.files("gplvm").joinpath("py.typed").is_file()
    stub = ast.parse(resources.files("gplvm").joinpath("_core.pyi").read_text())

    def declared(body):
        names = {getattr(node, "name", None) or node.target.id for node in body if is_member(node)}
        return {name for name in names if name[0] != "_"}

    def is_member(node):
        alias = isinstance(node, ast.AnnAssign) and node.value is not None
        return isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AnnAssign) and not alias

    def public(thing):
        return {name for name in vars(thing) if name[0] != "_"}

    assert declared(stub.body) == public(gplvm._core)
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            assert declared(node.body) == public(getattr(gplvm._core, node.name))
    assert gplvm.__version__ == metadata.version("gplvm")


@pytest.mark.parametrize(
    ("example", "needs", "prints"),
    [
        ("estimator", "matplotlib", "RMSE"),
        ("with_torch", "torch", "rose"),
        ("with_gpy", "GPy", "rose"),
    ],
)
def test_the_examples_run(example, needs, prints, tmp_path):
    pytest.importorskip(needs)
    assert prints in run(sys.executable, EXAMPLES / f"{example}.py", cwd=tmp_path)
