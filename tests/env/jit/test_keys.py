"""Cached code serves only a function that would be compiled to the same, whatever the files say."""

import subprocess
import sys
from types import ModuleType

import pytest

HEADER = """import enum, math, numba, numpy as np, types
from collections import namedtuple
from sorry_env._jit import jit, jit_math, vectors
from sorry_env._jit.dispatch import implements, per_game
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a text as the module of a file that never changes, and gives its names."""

    def run(text, **names):
        module = ModuleType("users_module")
        monkeypatch.setitem(sys.modules, module.__name__, module)
        vars(module).update(names)
        exec(compile(HEADER + text, file, "exec"), vars(module))
        return module

    (file := tmp_path / "users_module.py").touch()
    monkeypatch.setenv("SORRY_CACHE_DIR", str(tmp_path / "cache"))
    return run


def test_two_functions_on_one_line(run):
    for loaded in (0, 1):
        module = run("inc, dbl = jit(lambda x: x + 1), jit(lambda x: 2 * x)")
        assert [module.inc(10), module.dbl(10)] == [11, 20]
        assert [len(each.stats.cache_hits) for each in (module.inc, module.dbl)] == [loaded, loaded]


# Each defines `f`, with `f(10) == 10 * N`. N is a global, and $N is written into the text.
WAYS_TO_DIFFER = {
    "constant": "f = jit(lambda x: $N * x)",
    "code": "f = jit(lambda x: x + x) if N == 2 else jit(lambda x: x + x + x)",
    "inner code": "@jit\ndef f(x):\n    def inner(y):\n        return $N * y\n    return inner(x)",
    "default": "f = jit(lambda x, n=N: n * x)",
    "global": "f = jit(lambda x: N * x)",
    "global of inner code": "@jit\ndef f(x):\n    def inner(y):\n        return N * y\n    return inner(x)",
    "one of many globals": (
        f"globals().update({{f'z{{i}}': 0 for i in range(130)}})\n"
        f"f = jit(lambda x: {' + '.join(f'z{i}' for i in range(130))} + N * x)"
    ),
    "array": "A = np.ones(2000, int)\nA[1000] = N\nf = jit(lambda x: A[1000] * x)",
    "tuple": "T = (1, (N, 1))\nf = jit(lambda x: T[1][0] * x)",
    "module": "m = types.ModuleType('m')\nm.m, m.n = m, N\nf = jit(lambda x: m.m.n * x)",
    "enum": "E = enum.IntEnum('E', {'n': N})\nf = jit(lambda x: E.n.value * x)",
    "fields": "P = namedtuple('P', 'a b' if N == 2 else 'b a')\nf = jit(lambda x: P(2, 3).a * x)",
    "library function": "g = math.floor if N == 2 else math.ceil\nf = jit(lambda x: g(2.5) * x)",
    "callee": "g = jit(lambda x: N * x)\nf = jit(lambda x: g(x))",
    "order of callees": "g, h = [jit(lambda: 2), jit(lambda: 3)][:: 5 - 2 * N]\nf = jit(lambda x: g() * x + 0 * h())",
    "closure": "g = (lambda n: jit(lambda x: n * x))(N)\nf = jit(lambda x: g(x))",
    "vector's size": "A, g = np.ones(8, 'i1'), vectors.set_maker(N - 1)\nf = jit(lambda x: max(g(A), 2) * x)",
    "version for a constant": (
        "G = np.zeros(1, [('pips', 'i8')])\ng = per_game(lambda game: ...)\n"
        "implements(g, G.dtype)(jit(lambda game: N))\nf = jit(lambda x: g(G[0]) * x)"
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_DIFFER)
def test_functions_that_differ_get_their_own_code_and_find_it_again(way, run):
    functions = (run(WAYS_TO_DIFFER[way].replace("$N", str(n)), N=n).f for n in (2, 3, 2, 3))
    assert [(each(10), len(each.stats.cache_hits)) for each in functions] == [(20, 0), (30, 0), (20, 1), (30, 1)]


@pytest.mark.parametrize(
    "callee",
    ["numba.njit(lambda x: N * x)", "numba.extending.register_jitable(lambda x: N * x)"],
    ids=["njit", "overload"],
)
def test_what_the_cache_cannot_follow_is_not_kept(callee, run, tmp_path):
    assert [run(f"g = {callee}\nf = jit(lambda x: g(x))", N=n).f(10) for n in (2, 3)] == [20, 30]
    assert not (tmp_path / "cache").exists()


def test_a_global_does_not_count_for_having_the_name_of_an_attribute(run):
    functions = [run("f = jit(lambda x: x.real)", real=object()).f for _ in range(2)]
    assert [(function(10), len(function.stats.cache_hits)) for function in functions] == [(10, 0), (10, 1)]


def test_options_count(run):
    module = run("g = lambda x: x + 1\nplain, loose = jit(g), jit_math(g)")
    assert [(each(1.0), len(each.stats.cache_hits)) for each in (module.plain, module.loose)] == [(2, 0), (2, 0)]


def test_the_fields_of_an_argument_count(run):
    def first(fields):
        module = run(f"P = namedtuple('P', '{fields}')\nf = jit(lambda pair: pair.a)")
        return module.f(module.P(2, 3))

    assert [first("a b"), first("b a")] == [2, 3]


def test_a_callee_that_was_compiled_before_a_change_spoils_no_later_run(run):
    text = "g = jit(lambda x: N * x)\nearly, late = jit(lambda x: g(x)), jit(lambda x: g(x) + 1)"
    module = run(text, N=2)
    assert module.early(10) == 20
    module.N = 3
    assert module.late(10) == 21  # as with numba alone
    assert [run(text, N=n).late(10) for n in (3, 2)] == [31, 21]


GAMES = """
FIRST, SECOND = np.zeros(1, [("pips", "i8")]), np.zeros(1, [("cards", "i8")])
worth = per_game(lambda game: ...)
implements(worth)(jit(lambda game: 1))
inner = jit(lambda games: worth(games[0]))
early, late = jit(lambda games: inner(games)), jit(lambda games: 10 * inner(games))
def add_version(games):
    implements(worth, games.dtype)(jit(lambda game: 2))
"""


def test_nor_does_a_default_that_was_compiled_before_a_version_came(run):
    module = run(GAMES)
    assert module.early(module.FIRST) == 1
    module.add_version(module.FIRST)
    assert module.late(module.FIRST) == 10
    module = run(f"{GAMES}add_version(FIRST)")
    assert module.late(module.FIRST) == 20


def test_a_new_game_leaves_the_code_of_the_others(run):
    modules = run(GAMES), run(f"{GAMES}add_version(SECOND)")
    assert [(each.early(each.FIRST), len(each.early.stats.cache_hits)) for each in modules] == [(1, 0), (1, 1)]


def test_a_file_that_is_edited_while_it_is_imported(run, tmp_path):
    def answer():
        return subprocess.check_output([sys.executable, "-B", script], text=True).strip()

    edit = "text = open(__file__).read(); open(__file__, 'w').write(text.replace('= ' + '2', '= 3'))"
    (script := tmp_path / "script.py").write_text(f"{HEADER}N = 2\n{edit}\nprint(jit(lambda x: N * x)(10))")
    assert [answer(), answer()] == ["20", "30"]


SWAPPING = """import sys
Pair = namedtuple("Pair", "a b")
swap = jit(lambda pair: Pair(pair.b, pair.a))
once, twice = jit(lambda pair: swap(pair)), jit(lambda pair: swap(swap(pair)))
print(globals()[sys.argv[1]](Pair(1, 2)))
"""


def test_a_scripts_named_tuple_fits_the_code_of_an_earlier_run(run, tmp_path):
    (script := tmp_path / "script.py").write_text(HEADER + SWAPPING)
    printed = [subprocess.check_output([sys.executable, script, name], text=True) for name in ("once", "twice")]
    assert printed == ["Pair(a=2, b=1)\n", "Pair(a=1, b=2)\n"]


def test_a_module_that_cannot_be_imported_again(run):
    text = "names = {'__name__': 'nowhere', 'jit': jit}\nexec(compile('f = jit(lambda x: 2 * x)', FILE, 'exec'), names)"
    assert [run(text, FILE=__file__).names["f"](10) for _ in range(2)] == [20, 20]
