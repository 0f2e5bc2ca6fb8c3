"""The import rules of docs/architecture.md."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest

from support import ROOT

RULES = {
    "protocol": {"khevo.protocol"},
    "fastcore": {"khevo.fastcore", "numpy"},
    "sim": {"khevo.sim", "khevo.protocol", "khevo.fastcore", "numpy"},
    "host/link": {
        "khevo.host.link",
        "khevo.host.base.errors",
        "khevo.host.base.suspend",
        "khevo.protocol",
    },
    "host/algorithms": {"khevo.host.algorithms", "khevo.host.base", "numpy", "cma"},
}
SERIAL = {"host/link/ports.py": {"serial", "serial_asyncio"}}
CYTHON = {"libc", "cpython"}


def imports_of(path):
    text = path.read_text()
    if path.suffix != ".py":
        text = "\n".join(
            f"from {m} import x" for m in re.findall(r"^from (\S+) c?import", text, re.M)
        )
    package = ["khevo", *path.relative_to(ROOT).parent.parts]
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            yield ".".join([*base, *filter(None, [node.module])])


@pytest.mark.parametrize("folder", RULES)
def test_each_part_imports_only_what_it_may(folder):
    paths = [p for p in (ROOT / folder).rglob("*") if p.suffix in (".py", ".pyx", ".pxd")]
    assert len(paths) > 3
    for path in paths:
        allowed = RULES[folder] | SERIAL.get(path.relative_to(ROOT).as_posix(), set())
        allowed |= sys.stdlib_module_names | CYTHON
        for module in imports_of(path):
            assert any(f"{module}.".startswith(f"{root}.") for root in allowed), f"{path}: {module}"


def test_every_data_file_goes_into_the_wheel():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    packages = [path.parent for path in ROOT.glob("host/**/__init__.py")]
    patterns = setuptools["package-data"]["*"]
    shipped = {path for package in packages for glob in patterns for path in package.glob(glob)}
    assert {
        path
        for path in ROOT.glob("host/**/*.*")
        if ".py" not in path.suffixes and ".pyc" not in path.suffixes
    } <= shipped


def test_the_host_never_imports_a_folder_by_its_bare_name():
    roots = {
        module.split(".")[0] for path in ROOT.glob("host/**/*.py") for module in imports_of(path)
    }
    assert "numpy" in roots and not roots & {"host", "sim", "protocol", "fastcore"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("cli._parser('evolve')", {"numpy", "rich", "msgspec", "asyncio"}),
        ("khevo.Khepera", {"numpy", "rich"}),
        ("cli.main(['evolve'])", {"scipy", "matplotlib", "distributed"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted):
    program = f"import sys, khevo; from khevo.host import cli; {code}; print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert "khevo.host.cli" in printed.stdout and not unwanted & set(printed.stdout.split())
