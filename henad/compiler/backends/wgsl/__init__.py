"""The IR as a WGSL shader whose threads can pause at any loop, and go on in a later dispatch.

WGSL has no `goto`, no recursion and no pointers into memory, and a dispatch has to be short. So a function becomes
basic `blocks`, which `simplifying` makes few. `segments` joins them into stretches without a loop or a call, which a
program counter guards, and `registers` keeps what passes between those. `writing` gives the text.
"""
