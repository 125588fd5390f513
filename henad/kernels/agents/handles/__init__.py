"""Objects that are a row of a run's columns, in compiled code and in Python.

A handle is a pointer to the run's record and a row. It is passed by value, is never reference counted, and survives
the growth of its columns. What a handle can do is listed as members, each of which has a Python and a compiled form.
"""
