"""The command line. Nothing here imports the compiler until a command needs it."""
