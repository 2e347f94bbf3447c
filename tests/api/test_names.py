"""What `import prereg` offers, to a program and to a type checker."""

import ast
import importlib
import inspect
import sys
import tomllib
import typing

import prereg
import pytest
from prereg.lazy import import_on_first_use
from tests.support.people import ROOT

LAZY_PACKAGES = [
    path for path in sorted((ROOT / "prereg").rglob("__init__.py")) if "import_on_first_use" in path.read_text()
]


def declared_for_type_checkers(path):
    """Maps each name that the file imports under TYPE_CHECKING to the module that it comes from."""
    (block,) = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.If)]
    return {alias.asname: node.module for node in block.body for alias in node.names}


@pytest.mark.parametrize("path", LAZY_PACKAGES, ids=lambda path: path.parent.name)
def test_a_program_gets_what_a_type_checker_is_told(path):
    package = importlib.import_module(".".join(path.parent.relative_to(ROOT).parts))
    for name, module in declared_for_type_checkers(path).items():
        if module == package.__name__:
            assert package.__getattr__(name) is sys.modules[f"{module}.{name}"]
        else:
            assert package.__getattr__(name) is getattr(sys.modules[module], name)


def test_dir_lists_the_public_names():
    assert dir(prereg) == sorted(declared_for_type_checkers(ROOT / "prereg/__init__.py"))
    assert {"stats", "__version__", "Study", "Step", "Finding", "Refused"} <= set(dir(prereg))


def test_the_names_load_only_when_they_are_used(me):
    script = """
import sys, prereg
dir(prereg)
print(*sorted(name for name in sys.modules if name.startswith("prereg")))
print(prereg.__version__, prereg.stats.__name__)
"""
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert me.run(sys.executable, "-c", script).stdout == f"prereg prereg.lazy\n{version} prereg.stats\n"


def named_tuples_in(annotation):
    if hasattr(annotation, "_fields"):
        yield annotation
        for field in typing.get_type_hints(annotation).values():
            yield from named_tuples_in(field)
    for argument in typing.get_args(annotation):
        yield from named_tuples_in(argument)


def test_every_result_type_has_a_public_name():
    functions = [value for _, value in inspect.getmembers(prereg) if callable(value) and not inspect.isclass(value)]
    functions += [value for name, value in inspect.getmembers(prereg.Study) if not name.startswith("_")]
    results = {kind for function in functions for kind in named_tuples_in(typing.get_type_hints(function)["return"])}
    assert {prereg.Step, prereg.Verification, prereg.Audit, prereg.Preflight, prereg.EventReport} <= results
    assert [kind for kind in results if getattr(prereg, kind.__name__, None) is not kind] == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="module 'prereg' has no attribute 'nonsense'"):
        _ = prereg.nonsense


def test_a_missing_library_is_not_mistaken_for_an_unknown_name(tmp_path, monkeypatch):
    (tmp_path / "needy").mkdir()
    (tmp_path / "needy/part.py").write_text("import a_library_that_is_absent\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="a_library_that_is_absent"):
        import_on_first_use("needy")("part")
