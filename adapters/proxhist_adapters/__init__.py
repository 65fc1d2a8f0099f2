"""Every way into proxhist from outside: the command line, HTTP and other systems."""
