"""Scoring phoneme sequences against audio, with a hidden Markov model in CMU Sphinx's form.

The arithmetic is in NumPy. The PocketSphinx library has no wheels for some of the Pythons that we
support, and its search reports only the winning sequence, where we need each one's likelihood.
"""
