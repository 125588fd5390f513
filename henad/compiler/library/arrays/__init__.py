"""numpy, with its results and its types. numpy itself says, while compiling, which type each result has.

`array` describes an array and walks its items. The other files add its methods, along with numpy's functions. Sums
run from left to right. A call that is not here goes over the bridge, in `compiler/bridge/`.
"""
