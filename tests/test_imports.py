"""`lint-imports` holds the layers, and keeps sibling packages apart. It does not look at `__init__` files."""

from graphlib import TopologicalSorter

import grimp

PACKAGES = ("tierscope", "tierscope_backends", "tierscope_console", "tierscope_core", "tierscope_rules")


def test_no_two_modules_import_each_other_even_through_others_or_for_types():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len([*TopologicalSorter(imports).static_order()]) == len(imports)
