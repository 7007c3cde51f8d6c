"""How the manifest names classes and functions, with a hash of any that is the user's own."""

import ast
import hashlib
import importlib.util
import inspect
import linecache
import symtable
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, ModuleType

from msgspec import Struct

from simulation_infrastructure.common.paths import relative_path
from simulation_infrastructure.compat.moved import stored_name
from simulation_infrastructure.planning.containers import PLAIN
from simulation_infrastructure.planning.installed import FILE_MODULE_PREFIX, is_editable_module
from simulation_infrastructure.planning.specification import short_name

Named = Callable[..., object]
"""A class or a function."""

HASH_MARK = "#"
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class SourceEntry(Struct):
    """A user's class or function. `file` is relative to the folder."""

    sha256: str
    file: str | None
    module: str | None


class Locator:
    """Names a class or function for the manifest.

    Installed code is named `module:Name`, and the user's own code `file.py:Name#hash`.

    Attributes:
        packages: The packages that the named code comes from, or that the user's code imports.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[int, str] = {}
        self.sources: dict[str, SourceEntry] = {}
        self.packages: set[str] = set()
        self._searched: set[str] = set()

    def __call__(self, named: Named) -> str:
        if id(named) not in self._known:
            locate = self._user_code if _is_user_code(named) else _public_name
            self._known[id(named)] = locate(named)
            for origin in getattr(named, "__mro__", [named]):
                self._add_packages(getattr(origin, "__module__", None) or "numpy")
        return self._known[id(named)]

    def _add_packages(self, name: str) -> None:
        if name in self._searched:
            return
        self._searched.add(name)
        module = sys.modules.get(name)
        if module is None or vars(module).get("__spec__"):  # Not a script or a plug-in's file.
            self.packages.add(name.partition(".")[0])
        if module is not None and is_editable_module(module):
            for imported in _imports(module):
                self._add_packages(imported)

    def _user_code(self, named: Named) -> str:
        file = getattr(sys.modules.get(named.__module__), "__file__", None)
        digest = source_hash(named)
        name = (
            f"{Path(file).name if file else '__main__'}:{short_name(named)}{HASH_MARK}{digest[:16]}"
        )
        relative = file and relative_path(Path(file).resolve(), self._folder)
        module = None if named.__module__.startswith(FILE_MODULE_PREFIX) else named.__module__
        self.sources[name] = SourceEntry(digest, relative, module)
        return name


def _imports(module: ModuleType) -> Iterator[str]:
    """Yield the modules that a user's module imports.

    Its source shows the imports inside functions. Its global names show those of a notebook.
    """
    for node in ast.walk(ast.Module(_statements(module), [])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
    for value in list(vars(module).values()):
        if inspect.ismodule(value):
            yield value.__name__
        elif inspect.isclass(value) or inspect.isfunction(value):
            yield str(value.__module__)


def _public_name(named: Named) -> str:
    """Return the object's name in the shortest module that exports it.

    The names of private modules change between a library's releases.
    """
    name = short_name(named)
    parts = (getattr(named, "__module__", None) or "numpy").split(".")
    modules = [".".join(parts[: i + 1]) for i in range(len(parts))]
    exporters = (m for m in modules if vars(sys.modules.get(m, object)).get(name) is named)
    return f"{stored_name(next(exporters, modules[-1]))}:{name}"


def _is_user_code(named: Named) -> bool:
    is_code = isinstance(named, type) or inspect.isfunction(inspect.unwrap(named))
    return is_code and is_editable_module(sys.modules.get(named.__module__))


def source_hash(named: Named) -> str:
    """Return a hash of a class or function, and of all the user's code that it refers to.

    The hash changes when the behaviour can change. Comments and unrelated code do not affect it.
    """
    return hashlib.sha256("\n".join(_texts(named, set())).encode()).hexdigest()


def _texts(named: Named | ModuleType, seen: set[int]) -> Iterator[str]:
    """Yield the texts to hash for a user's class, function or module."""
    if id(named) in seen:
        return
    seen.add(id(named))
    if isinstance(named, ModuleType):
        if is_editable_module(named):
            yield from _reachable(named, _statements(named), seen)
    elif callable(named) and _is_user_code(named):
        module = sys.modules.get(named.__module__)
        definition = _find(_statements(module), named.__qualname__)
        if module is None or definition is None:
            yield from _compiled(named, seen)
        else:
            yield from _reachable(module, [definition], seen)
        for function in _functions(named):
            yield from _values(inspect.getclosurevars(function).nonlocals, seen)
        for parent in getattr(named, "__bases__", ()):
            yield from _texts(parent, seen)


def _statements(module: ModuleType | None) -> list[ast.stmt]:
    """Parse the module without its docstrings, from the source that was loaded if that is known."""
    source = getattr(module, "__source__", None)
    if source is None:
        linecache.checkcache(file := getattr(module, "__file__", None) or "")
        source = "".join(linecache.getlines(file))
    return _parsed(source)


@lru_cache(maxsize=256)
def _parsed(source: str) -> list[ast.stmt]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return []
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree.body


def _find(body: list[ast.stmt], qualified_name: str) -> ast.stmt | None:
    found = None
    for part in qualified_name.replace(".<locals>", "").split("."):
        matches = [node for node in body if isinstance(node, _DEFINITIONS) and node.name == part]
        if not matches:
            return None
        found = matches[-1]
        body = found.body
    return found


def _names_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def _module_names_in(statement: ast.stmt) -> set[str]:
    """Return the module-level names that the code uses, without a function's own variables."""
    names = _names_in(statement)
    if not isinstance(statement, _DEFINITIONS):
        return names
    try:
        scopes = [symtable.symtable(ast.unparse(statement), "", "exec")]
    except SyntaxError:  # A nested function with `nonlocal` does not compile on its own.
        return names
    outer: set[str] = set()
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        is_function = isinstance(scope, symtable.Function)
        outer.update(s.get_name() for s in scope.get_symbols() if s.is_global() or not is_function)
    return names & outer


def _root(node: ast.AST) -> str | None:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _changed_by(statement: ast.AST) -> Iterator[str | None]:
    """Yield the module's names that a statement binds, assigns into or calls a method of."""
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
    elif isinstance(getattr(statement, "ctx", None), ast.Store) and _root(statement):
        yield _root(statement)
    elif isinstance(statement, ast.Expr):
        if isinstance(call := statement.value, ast.Call) and isinstance(call.func, ast.Attribute):
            yield _root(call.func)
    elif not (isinstance(statement, ast.If) and "__name__" in _names_in(statement.test)):
        for child in ast.iter_child_nodes(statement):
            yield from _changed_by(child)


def _reachable(module: ModuleType, start: list[ast.stmt], seen: set[int]) -> Iterator[str]:
    """Yield the text of the `start` statements, and of all the user's code that they depend on."""
    changes = [(statement, set(_changed_by(statement))) for statement in _statements(module)]
    names: set[str] = set()
    reached = start
    while new := set().union(*map(_module_names_in, reached)) - names:
        names |= new
        imported = {name for name in names if inspect.ismodule(vars(module).get(name))}
        reached = start + [node for node, changed in changes if changed & (names - imported)]
    yield from map(ast.unparse, reached)
    defined = set().union(*(changed for _, changed in changes))
    for name in sorted(names & vars(module).keys()):
        value = vars(module)[name]
        if inspect.ismodule(value):
            yield from (
                _texts(value, seen) if is_editable_module(value) else [f"{name}={value.__name__}"]
            )
        elif name not in defined and not name.startswith("__"):
            yield from _values({name: value}, seen)
            if not (type(value) in PLAIN or isinstance(value, type) or inspect.isroutine(value)):
                yield from _imported_data(module, name, seen)
    yield from _late_imports(reached, seen)


def _imported_data(module: ModuleType, name: str, seen: set[int]) -> Iterator[str]:
    """Yield the statements that made a dict or an object in another module.

    The statements are used in place of the value, because the value may be a cache that changes.
    """
    if (key := hash((module, name))) in seen:
        return
    seen.add(key)
    for node in ast.walk(ast.Module(_statements(module), [])):
        if isinstance(node, ast.ImportFrom):
            target = "." * node.level + (node.module or "")
            for alias in node.names:
                if (alias.asname or alias.name) not in (name, "*"):
                    continue
                home = sys.modules.get(importlib.util.resolve_name(target, module.__package__))
                if home is not None and is_editable_module(home):
                    use = ast.parse(alias.name if alias.asname else name).body
                    yield from _reachable(home, use, seen)


def _late_imports(statements: list[ast.stmt], seen: set[int]) -> Iterator[str]:
    """Yield the source of the user's modules that a function imports, without running them."""
    for node in ast.walk(ast.Module(statements, [])):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module]
        for name in names:
            spec = PathFinder.find_spec(name.partition(".")[0])
            if spec is None or hash(spec.origin) in seen:
                continue
            seen.add(hash(spec.origin))
            unloaded = ModuleType(spec.name)
            unloaded.__file__ = spec.origin
            if is_editable_module(unloaded):
                yield from map(ast.unparse, body := _statements(unloaded))
                yield from _late_imports(body, seen)


def _values(by_name: Mapping[str, object] | Mapping[int, object], seen: set[int]) -> Iterator[str]:
    """Yield text for the value of each name that is imported or held in a closure."""
    for name, value in sorted(by_name.items()):
        if type(value) in PLAIN or _is_literal(value):
            yield f"{name}={value!r}"
        elif callable(value):
            yield f"{name}={getattr(value, '__qualname__', type(value).__qualname__)}"
            yield from _texts(value, seen)


def _is_literal(value: object) -> bool:
    return type(value) is tuple and all(type(item) in PLAIN for item in value)


def _functions(named: Named) -> Iterator[Named]:
    for member in vars(named).values() if isinstance(named, type) else [named]:
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__module__ == named.__module__:
            yield inspect.unwrap(function)


def _compiled(named: Named, seen: set[int]) -> Iterator[str]:
    """Describe code by its compiled form, if it has no source file, as in a notebook."""
    if isinstance(named, type):
        yield from _values({k: v for k, v in vars(named).items() if k[:2] != "__"}, seen)
    for function in _functions(named):
        yield from _code(function.__code__)
        defaults = dict(enumerate(function.__defaults__ or ())), function.__kwdefaults__ or {}
        for values in (*defaults, inspect.getclosurevars(function).globals):
            yield from _values(values, seen)


def _code(code: CodeType) -> Iterator[str]:
    yield f"{code.co_code.hex()} {code.co_names}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code(constant)
        else:
            yield repr(sorted(constant, key=repr) if isinstance(constant, frozenset) else constant)
