"""The table of claims: each claim of the two papers, with the checks that decide its verdict."""
