from dataclasses import field, replace

import pytest

from runner.model.frozen import frozen


@frozen
class Login:
    name: str
    token: str = field(default="", repr=False, compare=False)


@frozen
class Visit(Login):
    page: int = 1
    seen: list[int] = field(default_factory=list, kw_only=True, repr=False, compare=False)


def test_it_compares_hashes_and_prints_as_a_dataclass_does():
    visit = Visit("a", "secret")
    assert len({visit, Visit("a"), replace(visit, page=2), Login("a")}) == 3
    assert visit != ("a", 1)
    assert repr(visit) == "Visit(name='a', page=1)"


def test_each_value_gets_its_own_default():
    assert Visit("a").seen == [] and Visit("a").seen is not Visit("a").seen
    assert vars(Visit("a", page=2, seen=[1])) == {"name": "a", "token": "", "page": 2, "seen": [1]}


@pytest.mark.parametrize(
    ("values", "named", "fault"),
    [
        ((), {}, "name"),
        (("a",), {"pages": 1}, "pages"),
        (("a",), {"name": "b"}, "too many"),
        (("a", "", 1, []), {}, "too many"),
    ],
)
def test_wrong_arguments_are_refused(values, named, fault):
    with pytest.raises(TypeError, match=f"Visit: {fault}$"):
        Visit(*values, **named)
