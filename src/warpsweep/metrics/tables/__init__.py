"""Reads tables and series: from a pattern's matches, JSON, CSV, or printed columns."""
