"""What the command line, the server and the bridges share."""
