"""The views of a run and of a comparison: the terminal, files, documents and pages."""
