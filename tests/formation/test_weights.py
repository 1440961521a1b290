from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from runner.formation.rules.weights import tally

votes = st.lists(
    st.tuples(st.frozensets(st.sampled_from("abcdef"), min_size=1), st.sampled_from(["pass", "warn"])),
    min_size=2,
    max_size=6,
)


def count(votes):
    return tally(dict(enumerate(cited for cited, _ in votes)), dict(enumerate(said for _, said in votes)))


def test_a_worked_example():
    result = count([({"a", "b", "shared"}, "warn"), ({"shared"}, "pass")])
    assert result.raw == {0: Fraction(5, 2), 1: Fraction(1, 2)} and result.weights == {
        0: 1,
        1: Fraction(1, 2),
    }
    assert (result.independent, result.score) == (2, Fraction(2, 3))


@given(votes)
def test_each_document_is_worth_one_vote_and_no_verifier_more(votes):
    result = count(votes)
    assert sum(result.raw.values()) == len(frozenset().union(*(cited for cited, _ in votes)))
    assert all(0 < weight <= 1 for weight in result.weights.values())
    assert Fraction(1, 2) <= result.score <= 1
    assert (result.score == 1) == all(said == "pass" for _, said in votes)
    assert count(votes[::-1]).score == result.score


@given(votes)
def test_a_pass_raises_the_score_and_a_clone_adds_no_weight_or_independence(votes):
    (cited, _), *others = votes
    assert count([(cited, "pass"), *others]).score > count([(cited, "warn"), *others]).score
    alone, cloned = count(votes), count([*votes, votes[0]])
    assert sum(cloned.raw.values()) == sum(alone.raw.values()) and cloned.independent <= alone.independent
