"""Forecast skill, profit after costs, and profit due to the forecast, judged apart on held-out dates."""

__version__ = "0.1.0"
