"""One module a command, with `configure(parser)` and `run(args, console)`.

The module's name, less a trailing underscore, is the command's, and its docstring is the help.
Every module is imported for `--help`, so each imports the library only inside `run`.
"""
