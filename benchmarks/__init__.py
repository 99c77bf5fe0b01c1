"""Speed beside peers, and the measured error rates of the verdicts."""
