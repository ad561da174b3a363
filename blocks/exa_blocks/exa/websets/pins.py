"""Every output pin of the Webset blocks."""

from functools import partial

from exa_blocks.exa.remote import blocks
from exa_blocks.exa.remote.client import Json
from exa_blocks.exa.websets.shapes import Item, Webset

_PINS: blocks.PinTable = {
    **blocks.COMMON_PINS,
    "updated_at": (str, "When it last changed."),
    "metadata": (Json, "Your own labels for it."),
    "success": (str, 'The text "true".'),
    "was_created": (bool, "False if it was there already."),
    "completion_time": (float | None, "The seconds that the wait took, if the block waited."),
    "title": (str, "Its title."),
    "format": (str, "Its format."),
    "entity_type": (str, "The kind of thing: company, person, article, research_paper or custom."),
    # Websets
    "webset": (Webset, "The Webset."),
    "websets": (list[Webset], "All the Websets."),
    "webset_id": (str, "The Webset's id."),
    "external_id": (str | None, "Your own id for the Webset."),
    "searches": (list[Json], "Its searches."),
    "enrichments": (list[Json], "Its enrichments."),
    "monitors": (list[Json], "The monitors."),
    "item_count": (int, "The number of items."),
    "initial_item_count": (int | None, "The items found, if the block waited."),
    "total_items": (int, "The items that the Webset's searches found."),
    "search_count": (int, "The number of its searches."),
    "enrichment_count": (int, "The number of its enrichments."),
    "monitor_count": (int, "The number of its monitors."),
    "last_updated": (str, "When it last changed."),
    "is_processing": (bool, "Whether it is pending or running."),
    "is_ready": (bool, "Whether it is idle, with enough items."),
    "has_searches": (bool, "Whether it has a search."),
    "has_enrichments": (bool, "Whether it has an enrichment."),
    "recommendation": (
        str,
        "needs_search, waiting_for_results, insufficient_items, ready_to_enrich or "
        "ready_to_process.",
    ),
    "search_progress": (Json, "The status and progress of each search, by id."),
    "enrichment_progress": (Json, "The status of each enrichment, by id."),
    "search_summary": (Json, "Counts of its searches, and the first queries."),
    "enrichment_summary": (Json, "Counts of its enrichments, their formats and the first titles."),
    "monitor_summary": (Json, "Counts of its monitors, and the next run."),
    "statistics": (Json, "Counts of its operations."),
    "preview": (Json, "The search and the enrichments that Exa would make."),
    "entity_description": (str | None, "What a custom entity is."),
    "enrichment_columns": (list[Json | str], "The enrichments."),
    "interpretation": (str, "How Exa reads the query, in a sentence."),
    "suggestions": (list[str], "Ways to improve the query."),
    # Searches
    "search_id": (str, "The search's id."),
    "query": (str, "What it looks for."),
    "criteria": (list[Json], "What each item must meet."),
    "progress": (Json, "found, analyzed, completion and time_left."),
    "recall": (Json, "Exa's estimate of how many matches exist."),
    "recall_info": (Json, "Exa's estimate of how many matches exist."),
    "expected_results": (Json, "Exa's estimate of how many matches exist."),
    "items_found": (int | None, "The items that it has found."),
    "items_analyzed": (int, "The candidates that it has checked."),
    "items_found_before_cancel": (int, "The items that it had found."),
    "completion_percentage": (int, "How far it is, from 0 to 100."),
    "canceled_at": (str | None, "When it was cancelled."),
    "canceled_reason": (str | None, "Why it was cancelled."),
    # Enrichments
    "enrichment_id": (str, "The enrichment's id."),
    "enrichment_title": (str, "The enrichment's title."),
    "description": (str, "What it finds out about each item."),
    "options": (list[str], "The answers that it chooses from."),
    "instructions": (str, "The instructions that Exa wrote for it."),
    "items_enriched": (int | None, "The items that have a value, if the block waited."),
    "items_enriched_before_cancel": (int, "The items that have a value."),
    "sample_data": (list[Json], "The values of up to five items."),
    # Items
    "item": (Item, "Each item, as a row of its own."),
    "items": (list[Item], "All the items."),
    "new_items": (list[Item], "All the new items."),
    "sample_items": (list[Item], "The first items."),
    "item_id": (str, "The item's id."),
    "url": (str, "Its web address."),
    "content": (str, "The text of its page."),
    "entity_data": (Json, "All that Exa knows of it."),
    "count": (int, "How many there are."),
    "total_retrieved": (int, "How many were given."),
    "truncated": (bool, "Whether the limit left some out."),
    "export_data": (str, "The items, as the text of a file."),
    # Monitors
    "monitor": (Json, "Each monitor, as a row of its own."),
    "monitor_id": (str, "The monitor's id."),
    "behavior_type": (str, "What it does when it runs."),
    "behavior_config": (Json, "The search that it makes."),
    "cron_expression": (str, "When it runs."),
    "timezone": (str, "The time zone of its schedule."),
    "next_run_at": (str | None, "When it runs next."),
    "last_run": (Json | None, "Its latest run."),
    # Imports
    "imports": (list[Json], "All the imports."),
    "import_item": (Json, "Each import, as a row of its own."),
    "import_id": (str, "The import's id."),
    "upload_url": (str | None, "Where its file goes. Exa tells this only on creation."),
    "upload_valid_until": (str | None, "When that address expires."),
    "failed_reason": (str | None, "Why it failed, as a code."),
    "failed_message": (str | None, "Why it failed, in words."),
}

outputs = partial(blocks.outputs, _PINS)
item_outputs = partial(
    blocks.outputs,
    {
        **_PINS,
        "enrichments": (Json, "Each enrichment's result with its sources, by id."),
        "next_cursor": (str | None, "Give it as `since_cursor` next time."),
    },
)
