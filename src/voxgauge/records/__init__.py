"""The types that a run stores, and the code that reads and writes them.

The types hold plain data, and depend on nothing that measures.
"""
