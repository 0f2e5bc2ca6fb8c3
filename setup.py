"""Install the four top-level folders as one package, with a kernel per instruction set."""

import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

NAME = "khevo"
PARTS = ["host", "protocol", "fastcore", "sim"]
TOP = Path("host/_top")  # the import package's own modules
VIEW = Path("build/view")
CHECKED = os.environ.get("KHEVO_CHECKED") == "1"  # bounds checks, for debugging

GNU_COMPILER = sys.platform != "win32"
# No contraction and no fast-math: every build must round alike.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]
# GCC would unroll the loops over lanes before it vectorises them, and branch around their stores.
GCC_FLAGS = [
    "--param=max-completely-peel-times=7",
    "-fno-loop-unroll-and-jam",
    "-fallow-store-data-races",  # no two threads share a block of lanes
]


def compiler_takes(flag: str) -> bool:
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    command = [*compiler, "-Werror", flag, "-fsyntax-only", "-xc", os.devnull]
    return (
        bool(shutil.which(compiler[0]))
        and not subprocess.run(command, capture_output=True).returncode
    )


FLAGS += [flag for flag in GCC_FLAGS if GNU_COMPILER and compiler_takes(flag)]

# Each instruction set's flags, and the lanes of its builds. Several vectors in flight hide latency;
# narrow builds suit a generation of a few trials.
BUILDS: dict[str, tuple[list[str], dict[str, list[int]]]] = {
    "baseline": ([], {"driving": [16], "crowd": [8], "phototaxis": [32]})
}
if platform.machine() == "x86_64" and sys.platform == "linux":
    avx2 = ["-mavx2", "-mprefer-vector-width=256"]
    avx512 = [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")] + ["-mprefer-vector-width=512"]
    BUILDS["avx2"] = avx2, {"driving": [8, 32], "crowd": [16], "phototaxis": [64]}
    BUILDS["avx512"] = avx512, {"driving": [8, 16, 64], "crowd": [16], "phototaxis": [64]}


def lay_out_view() -> None:
    """Mirror the installed layout on disk: Cython and type checkers go by path."""
    shutil.rmtree(VIEW / NAME, ignore_errors=True)
    (VIEW / NAME).mkdir(parents=True)
    for source in [*TOP.glob("*.py"), TOP / "py.typed", *map(Path, PARTS)]:
        link = VIEW / NAME / source.name
        try:
            link.symlink_to("../../.." / source, source.is_dir())
        except OSError:  # Windows without the right to make links
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, link)


def extension(
    source: str, suffix: str = "", lanes: int = 1, flags: Sequence[str] = ()
) -> Extension:
    name = ".".join([NAME, *Path(source).with_suffix("").parts]) + suffix
    [module] = cythonize(
        [Extension(name, [source])],
        include_path=[str(VIEW)],
        build_dir=f"build/cython{suffix}",
        force=True,  # cythonize does not follow relative cimports when it looks for changes
        compiler_directives={
            "language_level": 3,
            "cdivision": True,
            "wraparound": False,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "auto_pickle": False,
        },
    )
    # Set afterwards: cythonize merges the settings of all builds of one source.
    module.define_macros = [("KHEVO_LANES", str(lanes))]
    module.extra_compile_args = [*FLAGS, *flags] if GNU_COMPILER else []
    return module


lay_out_view()
modules = [
    extension(f"sim/_{kernel}.pyx", f"_{build}" + f"_{lanes}" * (lanes != widths[-1]), lanes, flags)
    for build, (flags, lanes_by_kernel) in BUILDS.items()
    for kernel, widths in lanes_by_kernel.items()
    for lanes in widths
]
modules += [extension(pyx.as_posix()) for part in PARTS for pyx in sorted(Path(part).glob("*.pyx"))]
found = find_packages(include=[*PARTS, *(f"{part}.*" for part in PARTS)], exclude=["host._top"])
setup(
    version=runpy.run_path(str(TOP / "__init__.py"))["__version__"],
    packages=[NAME, *(f"{NAME}.{package}" for package in found)],
    package_dir={NAME: TOP.as_posix()} | {f"{NAME}.{part}": part for part in PARTS},
    ext_modules=modules,
    options={"build_ext": {"parallel": os.cpu_count()}},
)
