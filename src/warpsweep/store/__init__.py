"""The results folder: what is kept in it, and what that says of each point."""
