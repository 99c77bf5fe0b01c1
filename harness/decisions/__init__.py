"""Stage 2: rules, costs and the books. Knows no score."""
