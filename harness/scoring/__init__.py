"""Stage 1: proper scores and comparisons. Knows no price, position or cost."""
