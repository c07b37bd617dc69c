"""Whether two answers agree, how small an error would have shown, and what the mistake is."""
