"""The ledger: each claim of the two papers, with the checks that decide its verdict."""
