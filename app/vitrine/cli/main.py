"""The `vitrine` command. It imports only the subcommand that is asked for: some take longer to load than to run."""

import sys
from importlib import import_module

import typer

from vitrine.runtime.errors import UserError, for_operator
from vitrine_groq import QueryError

# Each module has `command`: a function, or a Typer of further subcommands.
COMMANDS = {
    "serve": "serve",
    "stdio": "stdio",
    "query": "query",
    "check": "check",
    "sync": "sync",
    "import": "importing",
    "index": "index",
    "migrate": "migrate",
    "endpoint": "endpoint",
    "token": "token",
}


def create_cli(asked: str | None = None) -> typer.Typer:
    cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    cli.callback(help="Show AI agents exactly the part of a CMS that an editor put on display.")(lambda: None)
    for name in [asked] if asked in COMMANDS else COMMANDS:
        command = import_module(f"vitrine.cli.{COMMANDS[name]}").command
        if isinstance(command, typer.Typer):
            cli.add_typer(command, name=name)
        else:
            cli.command(name)(command)
    return cli


def main() -> None:
    try:
        create_cli(next(iter(sys.argv[1:]), None))(prog_name="vitrine")
    except (UserError, QueryError) as problem:
        sys.exit(f"error: {for_operator(problem)}")
    except OSError as error:  # such as a full disk under the output, or under a temporary file
        sys.exit(f"error: {error}")
