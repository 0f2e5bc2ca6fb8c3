"""Install the four top-level folders as one package, with a kernel per instruction set."""

import copy
import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

NAME = "khevo"
PARTS = ["host", "protocol", "fastcore", "sim"]
TOP = Path("host/_top")  # the import package's own modules
VIEW = Path("build/view")
CHECKED = os.environ.get("KHEVO_CHECKED") == "1"  # bounds checks, for debugging
DIRECTIVES = (
    "cdivision=True,wraparound=False,auto_pickle=False,"
    f"boundscheck={CHECKED},initializedcheck={CHECKED}"
)

GNU_COMPILER = sys.platform != "win32"
# No contraction and no fast-math: every build must round alike.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]
# GCC would unroll the loops over lanes before it vectorises them, and branch around their stores.
GCC_FLAGS = [
    "--param=max-completely-peel-times=7",
    "-fno-loop-unroll-and-jam",
    "-fallow-store-data-races",  # no two threads share a block of lanes
]


def compiler_takes(*flags: str) -> bool:
    if not GNU_COMPILER:
        return False
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    command = [*compiler, "-Werror", *flags, "-fsyntax-only", "-xc", os.devnull]
    return (
        bool(shutil.which(compiler[0]))
        and not subprocess.run(command, capture_output=True).returncode
    )


def clang_flags(lanes: int) -> list[str]:
    """Clang, too, unrolls first. That suits short loops over lanes, and spoils the long ones."""
    options = [f"-unroll-threshold={8 * max(lanes, 16)}", "-unroll-max-percent-threshold-boost=100"]
    options += ["-runtime-memory-check-threshold=64"]  # pairs of rows that might overlap
    return [flag for option in options for flag in ("-mllvm", option)]


FLAGS += [flag for flag in GCC_FLAGS if compiler_takes(flag)]
IS_CLANG = compiler_takes(*clang_flags(1))

# Each instruction set's flags, its floats to a vector, and the lanes of its builds. Several vectors
# in flight hide latency; narrow builds suit a generation of a few trials.
BUILDS: dict[str, tuple[list[str], int, dict[str, list[int]]]] = {
    "baseline": ([], 4, {"driving": [16], "crowd": [8], "phototaxis": [32]})
}
if platform.machine() == "x86_64" and sys.platform == "linux":
    avx2 = ["-mavx2", "-mprefer-vector-width=256"]
    avx512 = [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")] + ["-mprefer-vector-width=512"]
    BUILDS["avx2"] = avx2, 8, {"driving": [8, 32], "crowd": [16], "phototaxis": [64]}
    BUILDS["avx512"] = avx512, 16, {"driving": [8, 16, 64], "crowd": [16], "phototaxis": [64]}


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


def extension(source: str, suffix: str = "", lanes: int = 1, build: str = "baseline") -> Extension:
    name = ".".join([NAME, *Path(source).with_suffix("").parts]) + suffix
    flags, vector_lanes, _ = BUILDS[build]
    flags = [*FLAGS, *flags, *(clang_flags(lanes) if IS_CLANG else [])]
    return Extension(
        name,
        [source],
        define_macros=[("KHEVO_LANES", str(lanes)), ("KHEVO_VECTOR_LANES", str(vector_lanes))],
        extra_compile_args=flags if GNU_COMPILER else [],
    )


class BuildKernels(build_ext):
    """Cython runs only when a module is built, and in its own process, so on every core."""

    def build_extension(self, ext: Extension) -> None:
        c_file = Path("build/cython", f"{ext.name}.c")
        c_file.parent.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "cython", "-3", "-I", str(VIEW), "-X", DIRECTIVES]
        subprocess.run(
            [*command, "--module-name", ext.name, "-o", str(c_file), *ext.sources], check=True
        )
        compiled = copy.copy(ext)
        compiled.sources = [str(c_file)]
        super().build_extension(compiled)


lay_out_view()
modules = [
    extension(f"sim/_{kernel}.pyx", f"_{build}" + f"_{lanes}" * (lanes != widths[-1]), lanes, build)
    for build, (_, _, lanes_by_kernel) in BUILDS.items()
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
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
