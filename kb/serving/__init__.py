"""The decision service: an ASGI app over rule files that it keeps up to date, and the server that runs it."""
