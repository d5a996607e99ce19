"""Compiling a function for compiled callers.

numba gives every function a Python wrapper and machine code, and optimises it with all that it calls. So a rule that
lies five calls deep is optimised six times. Here a callee stays LLVM's intermediate code, until a function that Python
calls takes it in and optimises the whole once. This stands on numba's internals; without them, numba's own way serves.
"""

import inspect
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numba

from .cache import FunctionCache, compile_lock
from .internals import internal, lacks

_NEEDED = (
    "base.BaseContext.insert_user_function",
    "codegen.JITCodeLibrary._finalize_final_module",
    "codegen.JITCodeLibrary._optimize_final_module",
    "codegen.JITCPUCodegen._pass_builder",
    "compiler.Compiler",
    "compiler.Flags",
    "compiler.compile_extra",
    "dispatcher.Dispatcher.get_call_template",
    "dispatcher.Dispatcher.get_overload",
    "typing.make_concrete_template",
)
AVAILABLE = not any(map(lacks, _NEEDED))
_Library: Any = internal("codegen.JITCodeLibrary") if AVAILABLE else object


class _CalleeLibrary(_Library):  # type: ignore[misc]
    """A function and all that it calls, each tidied up by itself. It never reaches the machine."""

    def _optimize_final_module(self) -> None:
        """Only drop what is unused, such as the addresses of the dispatchers that it calls."""
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(_Library):  # type: ignore[misc]
    """A function that Python calls. Nobody else sees its callees, so LLVM may change how they take their arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class EntryCompiler(internal("compiler.Compiler") if AVAILABLE else object):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        library = _EntryLibrary(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


class _RecursionFoundError(Exception):
    pass


class Callee:
    """Answers in a dispatcher's place what numba asks while it compiles a caller."""

    def __init__(self, dispatcher: Any, cache: FunctionCache | None) -> None:
        self._dispatcher, self._cache = dispatcher, cache
        self._numbas_template, self._numbas_overload = dispatcher.get_call_template, dispatcher.get_overload
        self._signatures: dict[tuple[Any, ...], Any] = {}
        self._is_plain = AVAILABLE  # until it turns out to need what only a whole function has
        self._is_compiling = False

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        arguments, function = tuple(map(_widened, arguments)), self._dispatcher.py_func
        if self._is_plain and len(arguments) == function.__code__.co_argcount and arguments not in self._signatures:
            self._add(arguments)
        if arguments not in self._signatures:
            return self._numbas_template(arguments, keywords)
        signature = self._signatures[arguments]
        template = internal("typing.make_concrete_template")(function.__name__, function.__name__, [signature])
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
            entry = self._cache and self._cache.entry(("callee", *arguments), context.codegen())
            with compile_lock(self._dispatcher.py_func.__name__, entry):
                if not (compiled := entry and entry.read()) and (compiled := self._compile(arguments)) and entry:
                    entry.write(compiled)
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

    def _compile(self, arguments: tuple[Any, ...]) -> Any:
        dispatcher, flags = self._dispatcher, internal("compiler.Flags")()
        dispatcher.targetdescr.options.parse_as_flags(flags, dispatcher.targetoptions)
        flags.no_cpython_wrapper = flags.no_compile = True
        library = _CalleeLibrary(dispatcher.targetctx.codegen(), dispatcher.py_func.__qualname__)
        result = internal("compiler.compile_extra")(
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


class Router:
    """Stands for a function whose version is picked by the type of its first argument, and costs no call of its own."""

    is_compiling = False

    def __init__(self, name: str, pick: Callable[[Any], Any]) -> None:
        self.__name__, self._pick = name, pick

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return self._pick(arguments[0]).get_call_template(arguments, keywords)

    def get_overload(self, arguments: Any) -> Any:
        return self._pick(arguments[0]).get_overload(arguments)
