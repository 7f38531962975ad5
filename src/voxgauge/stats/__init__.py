"""From scores to figures, intervals and tests. Nothing here knows a metric."""
