"""Listening tests: building one from runs, serving it, and keeping its answers.

Only `server.py` imports a web framework.
"""
