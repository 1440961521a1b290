"""Reading a change's code: its units, their new statements, and their faults."""

import pytest

from runner.languages.code_syntax import Value
from runner.proof.changed_units import changed_units
from runner.proof.faults import faults_in
from runner.proof.source import SourceFile
from runner.proof.stubs import is_stub

GO = "package a\n"


def units(name, old, new):
    return changed_units([(SourceFile.parse(name, old), SourceFile.parse(name, new))])


def lines(statements):
    return [each.unit.file.lines[each.line - 1].strip() for each in statements]


def faulty_lines(name, source, seen=()):
    [unit] = SourceFile.parse(name, source).units
    faults = faults_in(dict.fromkeys(unit.statements, seen))
    assert all(SourceFile.parse(name, fault.applied()) for fault in faults)
    return [unit.file.lines_around(fault.edit)[1].strip() for fault in faults]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", "def f(a):\n return g(a,'x')", 'def f(a):\n """Why."""\n return (g(\n a, "x", # b\n))'),
        (
            "a.py",
            "def f(a, b=1):\n c = a\n return c",
            "def f(a: int, b: int = 1) -> int:\n c: int = a\n return c",
        ),
        ("a.py", "def f(a):\n b = a + 1\n return b", "def f(size):\n more = size + 1\n return more"),
        ("a.py", "def f(a):\n return a", "def f(a):\n logger.debug('f %s', a)\n return a"),
        ("a.py", "def f(a):\n raise E('bad')", "def f(a):\n raise E('it is not good')"),
        ("a.py", "def f():\n return 1\ndef g():\n return f()", "def g():\n return h()\ndef h():\n return 1"),
        ("a.py", "__version__ = '1'\nVERSION = '1'", "__version__ = '2'\nVERSION = '2'\nT = TypeVar('T')"),
        ("a.py", "from typing import TYPE_CHECKING", "TYPE_CHECKING = False"),
        (
            "a.ts",
            "function f(a) { var b = a; return b }",
            "function f(a: A): B {\n const b = a as B;\n return b;\n}",
        ),
        ("a.js", "const f = (a) => { if (a) g('x') }", 'const f = (a) => {\n if (a) {\n g("x");\n }\n};'),
        (
            "a.go",
            GO + "func f(a int) int { return a }\n",
            GO + "func f(b int64) int64 {\n// Why.\nreturn b\n}\n",
        ),
        ("a.rs", "fn f(a: u8) -> u8 { a }", 'pub fn f(a: u16) -> u16 {\n debug!("f");\n a\n}'),
        ("a.rs", "", "#[cfg(test)]\nmod tests { fn helper() -> u8 { 1 } }"),
    ],
)
def test_what_changes_no_behaviour_is_no_unit(name, old, new):
    assert units(name, old, new) == []


def test_a_version_is_no_unit_but_a_conversion_is():
    old = "appVersion = 1\nAPI_VERSION = 1\nCONVERSION_RATE = 1\nconversions = [1]"
    found = units("a.py", old, old.replace("1", "2"))
    assert [each.unit.name for each in found] == ["CONVERSION_RATE", "conversions"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def f(a, b):\n return a - b", "def f(a, b):\n return b - a"),
        ("def f(a):\n return min(a)", "def f(a):\n return max(a)"),
        ("def f(a):\n return (a + 1) * 2", "def f(a):\n return a + 1 * 2"),
        ("def f(a):\n return a[1:]", "def f(a):\n return a[:1]"),
        ("def f(a):\n return g(a)", "def f(a):\n return g()"),
        ("def f(a):\n return a.b", "def f(a):\n return a.b()"),
        ("def f(a):\n return ''", "def f(a):\n return ()"),
        ("def f(a=1):\n return a", "def f(a=2):\n return a"),
        ("def f(a):\n if a:\n  raise E\n g()", "def f(a):\n g()"),
        ("def f(a):\n g()\n h()", "def f(a):\n h()\n g()"),
        ("def f(a):\n if a:\n  g()\n  h()", "def f(a):\n if a:\n  g()\n h()"),
        ("def f():\n try: g()\n except A: h()", "def f():\n try: g()\n except B: h()"),
        ("f = {'a': 1}", "f = {'a': 1, 'b': 2}"),
    ],
)
def test_a_small_change_of_behaviour_is_a_unit(old, new):
    assert [each.unit.name for each in units("a.py", old, new)] == ["f"]


def test_code_that_moves_to_another_file_is_no_unit():
    text = "def f(a):\n    return a + 1\n"
    assert (
        changed_units([(SourceFile.parse("a.py", text), None), (None, SourceFile.parse("b.py", text))]) == []
    )


@pytest.mark.parametrize(
    ("name", "source", "names"),
    [
        ("a.py", "class A:\n def f(s):\n  def inner(): g()\nRATE = 2 * 3", ["A.f", "RATE"]),
        ("a.js", "exports.f = () => 1; class A { g() { h() } }; const T = [1]", ["f", "A.g", "T"]),
        ("a.tsx", "export const F = () => <a />", ["F"]),
        ("a.go", GO + "func (s *S) F() { g() }\nvar T = []int{1}\n", ["S.F", "T"]),
        ("a.rs", "impl<T> S<T> { fn f() { g() } }\nconst N: u8 = 1;", ["S.f", "N"]),
    ],
)
def test_the_names_of_units(name, source, names):
    assert [each.unit.name for each in units(name, "", source)] == names


def test_an_edited_statement_is_not_new():
    old = "def f(a):\n    if a:\n        raise E('no %s' % a)\n    return 5\n"
    new = old.replace("raise E('no %s' % a)", "raise E(f'no {a}')").replace(
        "    return 5", "    if a is None:\n        return 50\n    return 6"
    )
    [changed] = units("a.py", old, new)
    assert lines(changed.new) == ["if a is None:", "return 50"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "def f():\n if sys.platform == 'win32':\n  g()"),
        ("a.py", "def f():\n try: h()\n except KeyboardInterrupt:\n  g()"),
        ("a.py", "def f():\n raise AssertionError('no')"),
        ("a.js", "function f() { if (process.platform === 'win32') { g() } }"),
        ("a.go", GO + "func f() error { if err := g(); err != nil { return err } }\n"),
        ("a_windows.go", GO + "func f() { g() }\n"),
        ("a.rs", "fn f(a: u8) { match a { _ => unreachable!() } }"),
    ],
)
def test_a_guard_needs_no_test(name, source):
    [unit] = SourceFile.parse(name, source).units
    assert [each.needs_no_test for each in unit.statements][-1]
    assert name.endswith("windows.go") or not any(each.needs_no_test for each in unit.statements[:-1])


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.py", "def f(a):\n raise NotImplementedError", True),
        ("a.py", "def f(a):\n ...", True),
        ("a.py", "def f(a):\n # TODO\n return []", True),
        ("a.py", "class A(B):\n def f(s):\n  raise NotImplementedError", True),
        ("a.py", "class A:\n def f(s):\n  raise NotImplementedError", False),
        ("a.py", "class A(B):\n @abstractmethod\n def f(s): ...", False),
        ("a.py", "class A(B):\n def close(s):\n  pass", False),
        ("a.py", "@overload\ndef f(a: int): ...", False),
        ("a.py", "def f(a):\n if a:\n  raise NotImplementedError\n return 3", False),
        ("a.py", "def f(a):\n # TODO: be quicker\n return a * 2", False),
        ("a.ts", "function f() { throw new Error('Not implemented') }", True),
        ("a.js", "const noop = (a) => {}", False),
        ("a.go", GO + 'func (s S) F() { panic("TODO") }\n', True),
        ("a.rs", "impl T for S { fn f() { todo!() } }", True),
        ("a.rs", "trait T { fn f() { unimplemented!() } }", False),
    ],
)
def test_stubs(name, source, expected):
    assert any(map(is_stub, units(name, "", source))) == expected


def test_a_wrong_value_has_the_type_that_a_run_saw():
    source = "def f(a):\n    return a * RATE\n"
    assert faulty_lines("a.py", source, [Value.NUMBER]) == ["return a * RATE + 1", "return a + RATE"]
    assert faulty_lines("a.py", source, [Value.SEQUENCE])[0] == "return (a * RATE)[:-1]"
    assert faulty_lines("a.py", source) == ["return a + RATE"]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "a.py",
            "def f(a):\n if a < 0x10:\n  g(a, 'x', True)",
            ["if False:", "if a >= 0x10:", "pass", "if a < 0x11:", "if a <= 0x10:"],
        ),
        ("a.js", "function f(a) {\nif (a)\ng(1.5)\n}", ["if (Boolean(0))", "if (!a)", "void 0;", "g(2.5)"]),
        (
            "a.go",
            GO + 'func f(a int) (n int, e error) {\nreturn a, errors.New("no")\n}\n',
            ['return a + 1, errors.New("no")'],
        ),
        (
            "a.rs",
            "fn f(a: f64) -> Option<f64> {\nlet b = g(a);\nif c {\nNone\n} else {\nSome(b)\n}\n}",
            ["Some(b + 1.0)", "if false && c {", "if !c {"],
        ),
    ],
)
def test_faults(name, source, expected):
    assert faulty_lines(name, source)[: len(expected)] == expected
