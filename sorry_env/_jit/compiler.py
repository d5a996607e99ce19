"""Compiling on numba's internals, through our cache. This is imported only on a version of numba that is tested.

numba gives every function a Python wrapper and machine code, and optimises it with all that it calls. So a rule that
lies five calls deep is optimised six times. Here a callee stays LLVM's intermediate code, until a function that Python
calls takes it in and optimises the whole once.
"""

import contextlib
import functools
import gc
import inspect
import itertools
import secrets
import sys
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numba
from numba.core import bytecode, caching, codegen, compiler, event, typing

from .cache import Entry, Source, Versions

_counter = itertools.count(1)
_under_way: list[str] = []


def njit(function: Callable[..., Any], options: dict[str, Any], inline: bool) -> Any:
    # Kernels never allocate, so they can do without reference counting, which costs more than most rules.
    options = options | {"_nrt": False, "no_cfunc_wrapper": True, "forceinline": inline}
    dispatcher = numba.njit(pipeline_class=_EntryCompiler, **options)(function)
    dispatcher._source = source = Source(function, options)
    dispatcher._cache = _Cache(source)
    numbas_compile, callee = dispatcher.compile, _Callee(dispatcher, source)

    def compile_once(signature: Any) -> Any:
        with _compile_lock(function.__name__, source.entry(signature, dispatcher.targetctx.codegen().magic_tuple())):
            return numbas_compile(signature)

    dispatcher.compile = compile_once
    dispatcher.get_call_template, dispatcher.get_overload = callee.get_call_template, callee.get_overload
    return dispatcher


def route(function: Callable[..., Any], versions: Versions, pick: Callable[[Any], Any]) -> None:
    """Compiled calls of `function` go straight to the version that `pick` gives for the first argument's type."""
    router = _Router(function.__name__, pick)  # numba's type holds it only weakly
    vars(function).update(_router=router, _numba_type_=numba.types.Dispatcher(router), _source=versions)


class _Cache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, source: Source) -> None:
        self._source = source

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        entry = self._source.entry(signature, context.codegen().magic_tuple())
        parts = entry and entry.read()
        return parts and compiler.CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        entry = self._source.entry(signature, result.codegen.magic_tuple())
        if entry and not result.library.has_dynamic_globals:
            entry.write(result._reduce())


class _CalleeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function and all that it calls, each tidied up by itself. It never reaches the machine."""

    def _optimize_final_module(self) -> None:
        """Only drop what is unused, such as the addresses of the dispatchers that it calls."""
        if llvm.llvm_version_info < (16,):  # numba 0.61 comes with LLVM's older pass manager.
            passes = llvm.create_module_pass_manager()
            passes.add_global_dce_pass()
            passes.run(self._final_module)
            return
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function that Python calls. Nobody else sees its callees, so LLVM may change how they take their arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class _EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        library = _EntryLibrary(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class _RecursionFoundError(Exception):
    pass


class _Callee:
    """Answers in a dispatcher's place what numba asks while it compiles a caller."""

    def __init__(self, dispatcher: Any, source: Source) -> None:
        self._dispatcher, self._source = dispatcher, source
        self._numbas_template, self._numbas_overload = dispatcher.get_call_template, dispatcher.get_overload
        self._signatures: dict[tuple[Any, ...], Any] = {}
        self._is_plain = True  # until it turns out to need what only a whole function has
        self._is_compiling = False

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        arguments, function = tuple(map(_widened, arguments)), self._dispatcher.py_func
        if self._is_plain and len(arguments) == function.__code__.co_argcount and arguments not in self._signatures:
            self._add(arguments)
        if arguments not in self._signatures:
            return self._numbas_template(arguments, keywords)
        signature = self._signatures[arguments]
        template = typing.make_concrete_template(function.__name__, function.__name__, [signature])
        return template, signature.pysig, arguments, {}

    def get_overload(self, arguments: Any) -> Any:
        """The key under which the code was given to numba."""
        return (self, arguments) if arguments in self._signatures else self._numbas_overload(arguments)

    def _add(self, arguments: tuple[Any, ...]) -> None:
        if self._is_compiling:
            self._is_plain = False
            raise _RecursionFoundError
        context = self._dispatcher.targetctx
        self._is_compiling = True
        try:
            compiled = self._load_or_compile(arguments)
        except Exception:
            if self._is_plain:
                raise
            return
        finally:
            self._is_compiling = False
        if compiled:
            signature, description, bitcode = compiled
            library = _CalleeLibrary(context.codegen(), self._dispatcher.py_func.__qualname__)
            library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
            context.insert_user_function((self, arguments), description, [library])
            self._signatures[arguments] = signature.replace(pysig=inspect.signature(self._dispatcher.py_func))

    def _load_or_compile(self, arguments: tuple[Any, ...]) -> Any:
        target = "callee", self._dispatcher.targetctx.codegen().magic_tuple()
        entry = self._source.entry(arguments, target)
        with _compile_lock(self._dispatcher.py_func.__name__, entry):
            if compiled := entry and entry.read():
                return compiled
            if (compiled := self._compile(arguments)) and entry:
                entry.write(compiled)
            return compiled

    def _compile(self, arguments: tuple[Any, ...]) -> Any:
        dispatcher, flags = self._dispatcher, compiler.Flags()
        dispatcher.targetdescr.options.parse_as_flags(flags, dispatcher.targetoptions)
        flags.no_cpython_wrapper = flags.no_compile = True
        library = _CalleeLibrary(dispatcher.targetctx.codegen(), dispatcher.py_func.__qualname__)
        result = compiler.compile_extra(
            dispatcher.typingctx, dispatcher.targetctx, dispatcher.py_func, arguments, None, flags, {}, library=library
        )
        library.finalize()
        library._finalize_dynamic_globals()
        # Printing goes through Python, and a large constant is only pointed at.
        if result.environment.consts or "print" in dispatcher.py_func.__code__.co_names or library._dynamic_globals:
            self._is_plain = False
            return None
        result.fndesc.typemap = result.fndesc.calltypes = None
        return result.signature, result.fndesc, library._final_module.as_bitcode()


def _widened(kind: Any) -> Any:
    """Arguments pass as plain int64, or each constant and each width would be compiled for anew."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind != numba.uint64 else kind


class _Router:
    """Stands for a function whose version is picked by the type of its first argument, and costs no call of its own."""

    is_compiling = False

    def __init__(self, name: str, pick: Callable[[Any], Any]) -> None:
        self.__name__, self._pick = name, pick

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return self._pick(arguments[0]).get_call_template(arguments, keywords)

    def get_overload(self, arguments: Any) -> Any:
        return self._pick(arguments[0]).get_overload(arguments)


@contextlib.contextmanager
def _compile_lock(name: str, entry: Entry | None) -> Iterator[None]:
    """Put around getting a function's code. Of processes that lack it, one compiles and the rest wait for that."""
    # numba names symbols by a counter that restarts in every process, or goes on alike in forked ones. Cached code
    # from two processes could then share a name, and one game would run the other's function.
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))
    with contextlib.ExitStack() as stack:
        if entry and not entry.exists():
            stack.enter_context(event.trigger_event("numba:compiler_lock"))  # `on_compiling` counts the wait too.
            stack.enter_context(entry.locked())
            if not entry.exists():
                stack.enter_context(_compiling(name))
        yield


@functools.cache
def _announce() -> None:
    print("sorry-env: compiling; later runs reuse the result", file=sys.stderr)


def _show(line: str) -> None:
    """Only on a terminal that no progress bar has taken over."""
    if sys.__stderr__ and sys.__stderr__.isatty() and sys.stderr is sys.__stderr__:
        print(f"\r{line[:60]:<60}\r", end="", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _compiling(name: str) -> Iterator[None]:
    """Put around the compiling of one function. The garbage collector rests meanwhile: it would take a sixth."""
    _announce()
    _show(f"  function {next(_counter)}: {name}")
    collecting = gc.isenabled()
    gc.disable()
    _under_way.append(name)
    try:
        yield
    finally:
        _under_way.pop()
        if collecting:
            _resume_collecting()
        if not _under_way:
            _show("")


def _resume_collecting() -> None:
    if not gc.get_freeze_count():  # This counts all objects as old, which spares a sweep over the compiler's.
        gc.freeze()
        gc.unfreeze()
    gc.enable()
