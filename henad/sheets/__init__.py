"""Tables as people save them: the one reader of designs, observations and data files.

`rows` splits text into cells, and `numerals` reads a cell as a number. A `sheet` has a header, a `matrix` none.
"""
