"""Tables as people save them: the one reader of designs, observations and data files.

`rows` splits text into cells, `numerals` reads a cell as a number and `dates` as a date. A `sheet` has a header, a
`matrix` none. A `frame` is a sheet of any length, or a Parquet file, and `columns` gives each of its columns a type.
`edge_lists` reads a graph's file, and `links` numbers its nodes and merges its rows.
"""
