from tests.cli.conftest import cli, start

__all__ = ["cli", "start"]
