"""The engine pod: runs one lineage, with pods for sandboxes. It never talks to the API server."""
