"""The stages of a captioner (RGL Algorithm 1): their settings, starting weights, losses and run folders."""
