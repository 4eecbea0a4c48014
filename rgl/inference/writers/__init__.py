"""The writers, which turn shots into sentences."""
