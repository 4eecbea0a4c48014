"""The one runner that takes `describe`, `detect` or `check` over many files, and resumes where it was stopped."""
