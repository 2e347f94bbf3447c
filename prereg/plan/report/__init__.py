"""The report as a typed value: its JSON, its Markdown, and the comparison of two reports."""
