"""Generates the readings of numbers, dates, codes and other spans of a text.

scanner.py is the entry point. At each place where a span may start, it calls the *readers*: the
functions named `read_...` in the other modules. A reader returns the spans that it recognises at
that place, or an empty list. The words come from CLDR, and from one data file for each language.
"""
