"""Loading a document without running it."""

import pytest

import runner
from runner.service.runs.loader import load


def loaded(project, document, **options):
    project.write("doc.yaml", document)
    return load(project.caller, "doc.yaml", **options).procedure


def data_of(project, document, **options):
    return loaded(project, document, **options).document.data


def refusal(project, document, **options):
    with pytest.raises(runner.Refused) as caught:
        project.apply(document, **options)
    assert not list(project.home.glob("runs/*"))
    return str(caught.value)
