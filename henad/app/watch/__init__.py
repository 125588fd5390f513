"""The live view of one run. A `Player` steps it on a thread, and each page asks for frames when it can show one."""
