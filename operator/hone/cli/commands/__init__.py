"""One module for each command. `hone NAME` runs the function, or the group, called NAME in the module NAME."""
