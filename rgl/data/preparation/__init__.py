"""Writing a store, in steps that can be stopped, shared among processes and redone alone."""
