"""Run the docs' examples. `console` blocks need a robot or much time, so are only parsed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from khevo.host.cli import COMMANDS, _parser
from support import KHEVO, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, robot):
    text = page.read_text()
    Path("robot").symlink_to(robot.port)
    path = {"PATH": f"{Path(KHEVO).parent}{os.pathsep}{os.environ['PATH']}"}
    for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        kind, code = block.groups()
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
        elif kind == "json":
            Path(re.findall(r"`(\w+\.json)`", text[: block.start()])[-1]).write_text(code)
        elif kind in ("sh", "python"):
            program = ["sh", "-e"] if kind == "sh" else [sys.executable]
            subprocess.run([*program, "-c", code], check=True, env=os.environ | path)
        for line in re.findall(r"^khevo (.*)", code, re.M) if kind == "console" else ():
            words = shlex.split(line, comments=True)
            assert _parser(words[0]).parse_args(words).run

    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_command_and_page_is_listed():
    assert all(f"`{name}" in (ROOT / "docs/commands.md").read_text() for name in COMMANDS)
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^.*pytest.*$", PAGES[0].read_text(), re.M)
    assert command in (ROOT / ".ci/run").read_text()
