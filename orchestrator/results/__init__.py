"""The tables that a folder has held, and their rows."""
