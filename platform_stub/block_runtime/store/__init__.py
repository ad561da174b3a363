"""The journal's tables, and the code that writes and reads them."""
