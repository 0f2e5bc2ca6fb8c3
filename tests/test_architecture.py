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
    "host/algorithms": {
        "khevo.host.algorithms",
        "khevo.host.base",
        "khevo.fastcore",
        "numpy",
        "cma",
    },
}
SERIAL = {"host/link/ports.py": {"serial", "serial_asyncio"}}
LAYERS = [
    ["base"],
    ["link", "algorithms", "storage"],
    ["controllers"],
    ["tasks"],
    ["experiments"],
    ["runs"],
    ["tether"],
    ["calibration"],
    ["studies", "export"],
    ["ui"],
    ["report"],
    ["api"],
    ["cli", "_top"],
]
RANKS = {package: rank for rank, packages in enumerate(LAYERS) for package in packages}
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


def test_each_package_of_the_host_imports_only_lower_ones():
    """Imports inside functions count too, and so there can be no cycle."""
    assert {path.name for path in ROOT.glob("host/*.py")} == {"__init__.py"}
    assert {path.parent.name for path in ROOT.glob("host/*/__init__.py")} == RANKS.keys()
    upward = [
        f"{path.relative_to(ROOT)}: {module}"
        for package, rank in RANKS.items()
        for path in (ROOT / "host" / package).rglob("*.py")
        for module in imports_of(path)
        for other in re.findall(r"^khevo\.host\.(\w+)", module)
        if other != package and RANKS[other] >= rank
    ]
    assert not upward


def test_nothing_outside_the_tasks_asks_a_tasks_kind():
    asking = r"isinstance\([^)]*Task\b|task\.name (==|!=|in |not in )"
    paths = [p for p in ROOT.glob("host/**/*.py") if not p.is_relative_to(ROOT / "host/tasks")]
    assert len(paths) > 100
    assert not [path for path in paths if re.search(asking, path.read_text())]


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
