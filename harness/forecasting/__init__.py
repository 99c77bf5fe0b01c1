"""Events, walk-forward fits, references, pools and the look-ahead probe."""
