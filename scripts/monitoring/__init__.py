"""Writes the chart's dashboards and alerts. Only development needs it."""
