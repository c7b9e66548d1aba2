"""The options and help of the commands, in groups. Only the group in use is loaded."""
