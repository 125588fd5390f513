"""Compiles all that some models need for a Mac with Apple silicon, and prints the C functions called.

The arguments are files, or ids of built-in models.
It needs a process of its own, since strategies ask for the processor's features as they are imported.
"""

import re
import sys

import llvmlite.binding as llvm

from henad.compiler.backends import native

MACH_O_FOR_ARM64 = bytes.fromhex("cffaedfe0c000001")


def texts_for(names):
    """Those of an ARM processor, which has none of the features that strategies ask for."""
    texts, object_code = {}, native.object_code

    def noting(identity, text):
        texts[identity] = text()
        return object_code(identity, lambda: texts[identity])

    native.cpu_has, native.object_code = lambda feature: False, noting
    import henad
    from henad.kernels import translations

    translations.is_wanted = lambda build: False  # the cache has this processor's
    for name in names:
        for model in henad.load_models(name).values() if name.endswith(".py") else [henad.built_in_models()[name]]:
            sizes = {id: 70 for id in ("grid_width", "grid_height", "num_agents") if hasattr(model, id)}
            henad.Simulation(model, sizes, seed=1, threads=2).step()
    return texts.values()


def called_by(text):
    module = native.optimised(text)
    assert native.emitted(module).startswith(MACH_O_FOR_ARM64)
    assembly = native.assembly(str(module))
    return set(re.findall(r"\bbl?\s+_([\w.]+)", assembly)) - set(re.findall(r"^_([\w.]+):", assembly, re.MULTILINE))


if __name__ == "__main__":
    texts = texts_for(sys.argv[1:])
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    native._target = lambda: ("arm64-apple-darwin23.0.0", "apple-m1", "")
    print(*sorted(name for name in set().union(*map(called_by, texts)) if not name.startswith("henad.")))
