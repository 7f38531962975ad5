"""The HTML pages: a run's report and a comparison, each as one file that works offline."""

from voxgauge.report.html.pages import (
    COMPARISON_PAGE,
    REPORT_PAGE,
    render_comparison,
    render_report,
)

__all__ = ["COMPARISON_PAGE", "REPORT_PAGE", "render_comparison", "render_report"]
