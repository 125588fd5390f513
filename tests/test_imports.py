import graphlib

import grimp


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("henad", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # raises CycleError, which names the circle
    assert order.index("henad.model.base") < order.index("henad.engine.lane")
