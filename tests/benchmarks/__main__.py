"""Benchmarks: python tests/benchmarks [NAME ...]. They print Markdown, and assert no speed."""

import argparse
import os
import sys
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).absolute().parents[1]))

SPEED = ("targets", "built_ins", "matrix", "interfaces", "builds", "scaling")
PARTS = {
    **dict.fromkeys(SPEED, "speed"),
    **dict.fromkeys(("studies", "watching"), "workflow"),
    **dict.fromkeys(("period", "stopping", "endurance"), "tether"),
    **dict.fromkeys(("mazes", "novelty"), "mazes"),
    **dict.fromkeys(("crowds", "crowd_speed", "swarms", "contests"), "crowds"),
    **dict.fromkeys(("clean_driving", "tasks"), "quality"),
    "twin": "twin",
    "policies": "policies",
    "contacts": "contacts",
    **dict.fromkeys(("figures", "salomons_figures"), "figures"),
    "robots": "robots",
    "sample_robot": "sample_robot",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PARTS))
    parser.add_argument("--table", type=lambda text: Path(text).absolute(), help="for sample_robot")
    arguments = parser.parse_args()
    for name in arguments.names or (*SPEED, "studies", "watching"):
        if name not in PARTS or (name == "sample_robot" and not arguments.table):
            parser.error("name a benchmark from --help, and give sample_robot its --table")
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            benchmark = getattr(import_module(PARTS[name]), name)
            benchmark(*[arguments.table] * (name == "sample_robot"))
