"""What keeps a verdict honest: the split, the plan, the ledger."""
