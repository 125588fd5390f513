"""Groups a procedure's blocks into segments, which hold no loop and no call, and are entered only at their head.

A segment is nested `if`s. It runs when the program counter is its head's label, and ends by setting the next label.
Segments are written in order inside real loops, so the threads of a warp meet again wherever their paths do.
"""

from collections import defaultdict

from henad.compiler.backends.wgsl.blocks import BasicBlock, Procedure

# Shader compilers limit nesting. Mesa's software driver ignores an `if` that is deeper than 80.
_DEEPEST = 24


class Segments:
    """Attributes:
    loops: The position of each loop's last block, by its header.
    head: Of each block's segment.
    merges: By their immediate dominator, the blocks where paths meet inside a segment.
    """

    def __init__(self, procedure: Procedure) -> None:
        self.blocks, self.incoming = procedure.blocks, procedure.incoming()
        self.position = {block: place for place, block in enumerate(self.blocks)}
        self.loops = self._loops()
        self.head: dict[BasicBlock, BasicBlock] = {}
        self.merges: dict[BasicBlock, list[BasicBlock]] = defaultdict(list)
        self._dominator: dict[BasicBlock, BasicBlock] = {}
        depth, innermost, around = {}, {}, list[BasicBlock]()
        for place, block in enumerate(self.blocks):
            around = [header for header in around if self.loops[header] >= place] + [block] * (block in self.loops)
            innermost[block], self.head[block], depth[block] = around[-1:], block, 0
            sources = [source for source, _ in self.incoming[block]]
            if not sources or block in self.loops or sources[0].ending == "call":
                continue
            head = self.head[sources[0]]
            if any(self.head[source] is not head for source in sources) or innermost[head] != innermost[block]:
                continue
            dominator = self._common_dominator(sources)
            if depth[dominator] < _DEEPEST:
                self.head[block], self._dominator[block] = head, dominator
                depth[block] = depth[dominator] + (dominator.ending == "branch")
                self.merges[dominator] += [block] * (len(sources) > 1)

    def heads(self) -> list[BasicBlock]:
        return [block for block in self.blocks if self.head[block] is block]

    def follows_call(self, block: BasicBlock) -> bool:
        return any(source.ending == "call" for source, _ in self.incoming[block])

    def _loops(self) -> dict[BasicBlock, int]:
        lasts = {
            edge.target: place
            for place, block in enumerate(self.blocks)
            for edge in block.edges
            if self.position[edge.target] <= place
        }
        headers = sorted(lasts, key=self.position.__getitem__)
        for number in reversed(range(len(headers))):  # the last `continue` of a loop can be inside another
            for inner in headers[number + 1 :]:
                if self.position[inner] <= lasts[headers[number]]:
                    lasts[headers[number]] = max(lasts[headers[number]], lasts[inner])
        return lasts

    def _common_dominator(self, blocks: list[BasicBlock]) -> BasicBlock:
        found = set(blocks)
        while len(found) > 1:
            found.remove(latest := max(found, key=self.position.__getitem__))
            found.add(self._dominator[latest])
        return found.pop()
