"""Rows and scheduling."""
