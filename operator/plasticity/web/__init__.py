"""`plasticity view`: the report's pages, served from a store as it changes."""
