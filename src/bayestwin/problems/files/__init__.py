"""Tables and draws, read as people save them."""
