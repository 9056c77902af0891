"""Everything that is rebuilt from the records: tables, plots, report.html, and the terminal's summary."""
