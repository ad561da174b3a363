"""Puts our twins in the place of a backend's stock Exa blocks, and takes them out again."""

import ast
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from block_runtime import UsageError
from block_runtime.plugin import replacing

MANIFEST_VERSION = 1
KEPT = ".exa-blocks"
"""The folder of the stock files. It lies outside `backend/`, where the loader would find them."""
_HEADER = "# Written by `exa-blocks autogpt install`. `exa-blocks autogpt uninstall` undoes it.\n"
_SHIM = "_exa_blocks.py"
_SHIM_CODE = f"""{_HEADER}import logging
from importlib import import_module

from backend import sdk

import_module("._config", __package__)  # it declares the provider
try:
    from exa_blocks.autogpt.twins import twins
except ImportError:  # to raise would keep all other blocks from loading
    logging.getLogger(__name__).exception("There are no Exa blocks: install exa-blocks.")
else:
    globals().update(twins(sdk))
"""
# It stands in for each stock module, so that code which imports a block from there goes on working.
_STUB_CODE = f"""{_HEADER}from . import _exa_blocks


def __getattr__(name):
    return getattr(_exa_blocks, name)
"""


def install(backend: str | Path) -> list[str]:
    """Install the twins, and return the names of the stock files that were set aside.

    A second install renews the first.
    """
    from exa_blocks.autogpt.twins import twinned

    folder, kept = _folders(Path(backend))
    with _file_errors():
        if kept.exists():
            uninstall(backend)
        ours = {block.id: block.__name__ for block in twinned()}
        modules = {path.name: ast.parse(path.read_bytes(), path) for path in folder.glob("*.py")}
        stock = [name for name, tree in modules.items() if ours.keys() & _block_ids(tree).keys()]
        tests = [name for name in modules if name.endswith("_test.py") and name != "_test.py"]
        if fault := next(_incompatibilities(modules, stock, tests, ours), None):
            raise UsageError(f"{fault} Nothing was changed. Upgrade exa-blocks.", "unknown_backend")
        written = dict.fromkeys(stock, _STUB_CODE) | {_SHIM: _SHIM_CODE}
        kept.mkdir()
        with replacing(kept / "installed.json") as file:
            file.write(json.dumps({"version": MANIFEST_VERSION, "written": written}).encode())
        try:
            for name in (*stock, *tests):
                shutil.move(folder / name, kept / name)
            for name, code in written.items():
                with replacing(folder / name) as file:
                    file.write(code.encode())
        except BaseException:
            uninstall(backend)
            raise
    return sorted([*stock, *tests])


def uninstall(backend: str | Path) -> list[str]:
    """Undo `install`, and return the names of the stock files that were put back."""
    folder, kept = _folders(Path(backend))
    if not kept.is_dir():
        raise UsageError(f"exa-blocks is not installed in {kept.parent}.", "not_installed")
    with _file_errors():
        written, originals = _read_manifest(kept / "installed.json"), sorted(kept.glob("*.py"))
        for name in sorted({*written, *(original.name for original in originals)}):
            _check_unchanged(folder / name, kept / name, written.get(name))
        for name, code in written.items():
            if _content(folder / name) == code.encode():
                (folder / name).unlink()
        for original in originals:
            shutil.move(original, folder / original.name)
        shutil.rmtree(kept)
    return [original.name for original in originals]


def _folders(given: Path) -> tuple[Path, Path]:
    """The backend's folder of Exa blocks, and the folder for the stock files that we set aside.

    `given` may be the backend, its `backend` package, `autogpt_platform` or the whole checkout.
    """
    given = given.expanduser().resolve()
    for root in (given, given / "backend", given / "autogpt_platform" / "backend", given.parent):
        if ((folder := root / "backend" / "blocks" / "exa") / "_config.py").is_file():
            return folder, root / KEPT
    message = f"{given} has no backend/blocks/exa/_config.py. Name AutoGPT's"
    raise UsageError(f"{message} autogpt_platform/backend folder.", "unknown_backend")


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError) as error:
        message = f"Cannot change the backend: {error}. Mend that, and run this again."
        raise UsageError(message, "storage_error") from None


def _block_ids(module: ast.Module) -> dict[str, str]:
    """The name of each block class in a module, by its id. The module is not run."""
    return {
        str(keyword.value.value): definition.name
        for definition in module.body
        if isinstance(definition, ast.ClassDef) and definition.name.endswith("Block")
        for node in ast.walk(definition)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "__init__"
        for keyword in node.keywords
        if keyword.arg == "id" and isinstance(keyword.value, ast.Constant)
    }


def _incompatibilities(
    modules: dict[str, ast.Module], stock: list[str], tests: list[str], ours: dict[str, str]
) -> Iterator[str]:
    """A sentence for each thing that an install would break, in a backend newer than we know."""
    for name in stock:
        for block_id, block in _block_ids(modules[name]).items():
            if block_id not in ours:
                yield f"{name} also holds {block}, which exa-blocks has no twin for."
    for name in modules.keys() - {*stock, *tests}:
        for node in modules[name].body:
            if isinstance(node, ast.ImportFrom) and (node.level or ".exa." in f"{node.module}"):
                source = f"{node.module}".rpartition(".")[2] + ".py"
                lost = {alias.name for alias in node.names} - set(ours.values())
                if source in stock and lost:
                    yield f"{name} needs {min(lost)} from {source}, which would be replaced."


def _read_manifest(manifest: Path) -> dict[str, str]:
    """The code of each file that `install` wrote, by name."""
    if not manifest.exists():  # an install that stopped before it moved anything
        return {}
    try:
        saved = json.loads(manifest.read_bytes())
        if saved["version"] == MANIFEST_VERSION:
            return dict(saved["written"])
    except (ValueError, KeyError, TypeError):
        raise UsageError(
            f"Cannot read {manifest}. Move the files beside it back by hand."
        ) from None
    raise UsageError(f"{manifest} was written by a newer exa-blocks. Upgrade to read it.")


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _check_unchanged(path: Path, original: Path, code: str | None) -> None:
    """Raise `UsageError` if a file that we wrote has been edited since.

    A file that was never set aside is still the stock one, and is not checked.
    """
    is_ours = original.exists() or path.name == _SHIM
    installed = None if code is None else code.encode()
    if is_ours and _content(path) not in (None, _content(original), installed):
        other = f", or delete {original} to keep it" if original.exists() else ""
        message = f"{path} has changed since the install. Move it away{other}."
        raise UsageError(f"{message} Then run this again.", "changed_file")
