"""One view of any policy (features up to F_c, then a head), and how to load and train one."""
