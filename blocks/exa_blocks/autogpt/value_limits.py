"""Limits on what an agent's nodes make, as a few that each double a value would fill any memory."""

from typing import Any

from block_runtime import BlockError
from block_runtime.plugin import ValueLimits

MAX_TEXT_CHARACTERS = 32 << 20
MAX_COLLECTION_BYTES = 64 << 20


def check_value(value: Any) -> None:
    if type(value) is str:
        check_text_length(len(value))
    elif type(value) in (list, dict):
        check_collection_bytes(ValueLimits().size_and_depth(value)[0])


def check_text_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise _too_large(f"text comes to over {MAX_TEXT_CHARACTERS >> 20} million characters")


def check_collection_bytes(size: int) -> None:
    if size > MAX_COLLECTION_BYTES:
        raise _too_large(f"list or dictionary comes to over {MAX_COLLECTION_BYTES >> 20} MiB")


def _too_large(fault: str) -> BlockError:
    return BlockError(f"The {fault}. Give the node less at a time.", "value_too_large")
