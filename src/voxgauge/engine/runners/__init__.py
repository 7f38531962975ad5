"""Runners, which execute probes in this process, in a pool of processes, or in Ray actors."""
