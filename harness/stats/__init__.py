"""Long-run variance, intervals and multiple testing."""
