"""Shows the values on the way to a program's result, which tells a true overflow from a false one."""

import ast


class _Watcher(ast.NodeTransformer):
    """Passes the value of each expression to `seen`, but for the arithmetic under a mask, which has to wrap."""

    def visit_BinOp(self, node):
        mask = ast.unparse(node.right)
        is_masked = mask == "MASK" or mask.isdigit() if isinstance(node.op, ast.BitAnd) else mask.startswith("2 ** ")
        if not (isinstance(node.op, ast.BitAnd | ast.Mod) and is_masked):
            return self.visit_Call(node)
        node.left = self._wrapping(node.left)
        return _seen(node)

    def _wrapping(self, node):
        if not isinstance(getattr(node, "op", None), ast.Add | ast.Sub | ast.Mult | ast.BitXor | ast.BitOr):
            return self.visit(node)
        node.left, node.right = self._wrapping(node.left), self._wrapping(node.right)
        return node

    def visit_Call(self, node):
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return _seen(self.generic_visit(node)) if is_read else self.generic_visit(node)

    visit_UnaryOp = visit_Name = visit_Subscript = visit_Attribute = visit_Constant = visit_Call

    def visit_AugAssign(self, node):
        after = ast.parse(f"({ast.unparse(node.target)})").body[0]
        return [self.generic_visit(node), ast.Expr(_seen(after.value))]

    def visit_match_case(self, node):
        pattern, node.pattern = node.pattern, None
        self.generic_visit(node).pattern = pattern
        return node

    def visit_JoinedStr(self, node):
        node.values = [each if isinstance(each, ast.Constant) else self.visit(each) for each in node.values]
        return node


def _seen(node):
    return ast.Call(ast.Name("seen", ast.Load()), [node], [])


def watched(text):
    """Code that needs a function `seen`."""
    return compile(ast.fix_missing_locations(_Watcher().visit(ast.parse(text))), "", "exec")
