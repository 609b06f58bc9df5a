"""A result as Markdown, JSON, run files and terminal text."""
