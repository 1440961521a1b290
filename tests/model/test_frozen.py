from dataclasses import field, replace

from runner.model.frozen import frozen


@frozen
class Login:
    name: str
    token: str = field(default="", repr=False, compare=False)


@frozen
class Visit(Login):
    page: int = 1


def test_it_compares_hashes_and_prints_as_a_dataclass_does():
    visit = Visit("a", "secret")
    assert len({visit, Visit("a"), replace(visit, page=2), Login("a")}) == 3
    assert visit != ("a", 1)
    assert repr(visit) == "Visit(name='a', page=1)"
