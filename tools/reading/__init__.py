"""Real pages with known text, and how well a program reads them."""
