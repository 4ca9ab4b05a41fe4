"""What the command line, the pages and the library do, on a cluster or in a local folder."""
