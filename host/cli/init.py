"""khevo init"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser)
    parser.set_defaults(experiment=None)
    options.add_changes(parser, seed=False)
    parser.add_argument("--list", action="store_true", help="name everything that is built in")


def run(arguments: Namespace) -> None:
    from ..api.catalogue import built_in, template
    from ..base.errors import InputError

    if not arguments.list:
        print(template(arguments.experiment or "corridor", options.changes(arguments)), end="")
        return
    if arguments.experiment or arguments.set:
        raise InputError("--list names everything, so it takes neither an experiment nor --set")
    for kind, descriptions in built_in().items():
        if not any(descriptions.values()):
            print(f"{kind.capitalize()}:", ", ".join(descriptions))
            continue
        print(f"{kind.capitalize()}:")
        for name, description in descriptions.items():
            print(f"  {name:<23}{description}")
