"""The package's shape: imports run one way, and what is public is documented."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import jaxgreedy as jg

PACKAGE = Path(jg.__file__).parent
# Lowest first. A module may import only from its own layer and from those before it.
LAYERS = (
    "",
    "runtime",
    "maxcut",
    "asc",
    "placement.sites",
    "placement.gaussian",
    "placement.models",
    "placement.learning",
    "placement.problem",
    "placement.covariance",
    "placement.bounds",
    "placement.criteria",
    "placement.search",
    "placement",
    "io",
    "plot",
    "cli",
    "__main__",
)


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(path):
    """Every import counts: those inside functions, and those for type checking."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.relative_to(PACKAGE).parts[: -node.level]
            base = ".".join([*package, *filter(None, [node.module])])
            for alias in node.names:
                submodule = f"{base}.{alias.name}".lstrip(".")
                yield submodule if submodule in MODULES else base or "__init__"


IMPORTS = {name: set(imported_by(path)) for name, path in MODULES.items()}


def layer_of(module):
    around = [layer for layer in LAYERS if not layer or f"{module}.".startswith(f"{layer}.")]
    return LAYERS.index(max(around, key=len))


def test_no_import_leads_round_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_no_layer_imports_a_higher_one():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others]
    assert len(pairs) > 500
    assert [pair for pair in pairs if layer_of(pair[0]) < layer_of(pair[1])] == []
    # The two jobs share nothing but the layers below both.
    assert [(a, b) for a, b in pairs if "placement" in a and b.startswith(("maxcut", "asc"))] == []


def test_one_module_asks_what_the_device_is():
    asking = [name for name, path in MODULES.items() if ".platform ==" in path.read_text("utf-8")]
    assert sorted(asking) == ["runtime.backend", "runtime.memory"]  # The second asks for Linux.


PUBLIC = [name for name in jg.__all__ if name not in ("io", "plot")]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_whole_docstring(name):
    thing = getattr(jg, name)
    text = inspect.getdoc(thing)
    assert ">>>" in text
    if inspect.isfunction(thing):
        assert "Returns:" in text
        assert [p for p in inspect.signature(thing).parameters if f"{p}:" not in text] == []
        assert len(str(inspect.signature(thing))) < 600
