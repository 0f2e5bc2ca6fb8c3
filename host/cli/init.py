"""khevo init"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser)
    options.add_changes(parser, seed=False)
    parser.add_argument("--list", action="store_true", help="name everything that is built in")


def run(arguments: Namespace) -> None:
    from ..base.files import read_toml
    from ..experiments import ARENAS, EXPERIMENTS, PROFILES
    from ..experiments.template import template
    from ..runs.ancestry import load_experiment
    from ..studies import STUDIES

    if not arguments.list:
        print(template(load_experiment(arguments.experiment, options.changes(arguments))), end="")
        return
    for title, catalogue in (("Experiments", EXPERIMENTS), ("Studies", STUDIES)):
        print(f"{title}:")
        for name in catalogue.names():
            print(f"  {name:<23}{read_toml(catalogue.folder / f'{name}.toml')['description']}")
    print("Arenas:", ", ".join(ARENAS.names()))
    print("Robot profiles:", ", ".join(PROFILES.names()))
