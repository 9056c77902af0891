"""Makes a point's files cold or warm, and checks that."""
