"""From the object words of a sentence to their boxes."""
