"""From stored runs to the typed values that analysis, the tables and the report all read."""
