"""What agent runs and Websets share: exa-py's client, paging, polling and jobs."""
