"""The book's benchmark. It reads peak memory as Linux reports it."""
