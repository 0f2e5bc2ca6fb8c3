"""SQLite files with a kind and a format version: what runs and studies are kept in."""
