"""AutoGPT's utility blocks. Only imported agents can hold them, so no entry point names them."""

from functools import cache
from importlib import import_module
from itertools import chain

from block_runtime import Block, UsageError
from block_runtime.plugin import find_block, plugin_blocks
from exa_blocks.autogpt.blocks.utility import UTILITIES
from exa_blocks.autogpt.stock import CORE_BLOCKS

MISSING_BLOCK_NAMES = {
    "0b02b072-abe7-11ef-8372-fb5d162dd712": "ExecuteCode",
    "1d055e55-a2b9-4547-8311-907d05b0304d": "PersistInformation",
    "3b191d9f-356f-482d-8238-ba04b6d18381": "Orchestrator",
    "6c27abc2-e51d-499e-a85f-5a0041ba94f0": "GmailSend",
    "95ead23f-8283-4654-aef3-10c053b74a31": "AgentFileInput",
    "cbb50872-625b-42f0-8203-a2ae78242d8a": "FileStore",
    "d8710fc9-6e29-481e-a7d5-165eb16f8471": "RetrieveInformation",
    "f3a8f7e1-4b1d-4e5f-9f2a-7c3d5a2e6b4c": "TranscribeYoutubeVideo",
    "f47ac10b-58cc-4372-a567-0e02b2c3d479": "GoogleMapsSearch",
}
"""Names for some blocks that we lack, as an export has only their ids."""


def utilities() -> dict[str, type[Block]]:
    """All utility blocks, by id."""
    for module in ("agent_io", "data", "logic", "text", "llm", "web"):
        import_module(f"{__name__}.{module}")
    return UTILITIES


@cache
def block_with_id(block_id: str) -> type[Block] | None:
    """The block that an agent's node with this id runs, or None if there is none."""
    if block := utilities().get(block_id):
        return block
    try:
        # The common blocks come first, as each block that is looked at has to be imported.
        ours = chain(map(find_block, CORE_BLOCKS), plugin_blocks("exa_blocks"))
        block = next((b for b in ours if b.id == block_id), None) or find_block(block_id)
    except UsageError:
        return None
    return None if block.role else block  # those with a role need rows


def is_static(block_id: str) -> bool:
    """Whether AutoGPT makes every link from this block static."""
    if MISSING_BLOCK_NAMES.get(block_id) in ("AgentFileInput", "FileStore", "RetrieveInformation"):
        return True
    return getattr(utilities().get(block_id), "static", False)
