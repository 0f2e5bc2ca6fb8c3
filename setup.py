"""Install the four top-level folders as one package, with a kernel per instruction set."""

import os
import platform
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

NAME = "khevo"
PARTS = ["host", "protocol", "fastcore", "sim"]
TOP = Path("host/_top")  # the import package's own __init__.py and py.typed
VIEW = Path("build/view")
CHECKED = os.environ.get("KHEVO_CHECKED") == "1"  # bounds checks, for debugging

GNU_COMPILER = sys.platform != "win32"
# No contraction and no fast-math: every build must round alike.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]
INSTRUCTION_SETS: dict[str, list[str]] = {"baseline": []}
if GNU_COMPILER and platform.machine() == "x86_64" and sys.platform != "darwin":
    INSTRUCTION_SETS["avx2"] = ["-mavx2"]
    INSTRUCTION_SETS["avx512"] = [
        *("-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"),
        "-mprefer-vector-width=512",
    ]

# Robots simulated side by side in each vector build. Every other build has one lane.
VECTOR_LANES = {"sim/_khepera.pyx": 16, "sim/_phototaxis.pyx": 64}


def lay_out_view() -> None:
    """Mirror the installed layout on disk: Cython and type checkers go by path."""
    shutil.rmtree(VIEW / NAME, ignore_errors=True)
    (VIEW / NAME).mkdir(parents=True)
    for source in [TOP / "__init__.py", TOP / "py.typed", *map(Path, PARTS)]:
        link = VIEW / NAME / source.name
        try:
            link.symlink_to("../../.." / source, source.is_dir())
        except OSError:  # Windows without the right to make links
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, link)


def extensions(lanes_by_source: dict[str, int], suffix: str, flags: list[str]) -> list[Extension]:
    # cythonize does not follow relative cimports, so name every header as a dependency.
    headers = [str(pxd) for part in PARTS for pxd in Path(part).rglob("*.pxd")]
    return cythonize(
        [
            Extension(
                ".".join([NAME, *Path(source).with_suffix("").parts]) + suffix,
                [source],
                depends=headers,
                define_macros=[("KHEVO_LANES", str(lanes))],
                extra_compile_args=FLAGS + flags if GNU_COMPILER else [],
            )
            for source, lanes in lanes_by_source.items()
        ],
        include_path=[str(VIEW)],
        build_dir=f"build/cython{suffix}",
        force=True,
        compiler_directives={
            "language_level": 3,
            "cdivision": True,
            "wraparound": False,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "auto_pickle": False,
        },
    )


lay_out_view()
sources = sorted(pyx.as_posix() for part in PARTS for pyx in Path(part).rglob("*.pyx"))
modules = extensions(dict.fromkeys(sources, 1), "", [])
for instruction_set, flags in INSTRUCTION_SETS.items():
    lanes = {source: count for source, count in VECTOR_LANES.items() if source in sources}
    modules += extensions(lanes, f"_{instruction_set}", flags)
found = find_packages(include=[*PARTS, *(f"{part}.*" for part in PARTS)], exclude=["host._top"])
setup(
    packages=[NAME, *(f"{NAME}.{package}" for package in found)],
    package_dir={NAME: TOP.as_posix()} | {f"{NAME}.{part}": part for part in PARTS},
    ext_modules=modules,
    options={"build_ext": {"parallel": os.cpu_count()}},
)
