"""Provider calls, prices and the ledger."""
