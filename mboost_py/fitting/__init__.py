"""The public fitting functions: check the arguments, build, run, wrap. No mathematics."""
