"""One module for each command of `hprofile`."""
