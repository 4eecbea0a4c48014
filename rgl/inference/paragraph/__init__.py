"""A video's sentences become a paragraph, which has one name for one thing and says nothing twice."""
