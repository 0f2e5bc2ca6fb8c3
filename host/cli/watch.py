"""khevo watch"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, "a run or study file")
    options.add_json(parser)


def run(arguments: Namespace) -> None:
    from ..api.command_display import CommandDisplay
    from ..api.watching import watch

    watch(arguments.file, as_json=arguments.json, progress=CommandDisplay())
