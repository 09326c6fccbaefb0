"""Starts a server, watches its process and sends it requests."""
