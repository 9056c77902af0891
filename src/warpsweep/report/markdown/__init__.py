"""A report or a comparison as Markdown, short enough for a comment on a pull request."""
