"""The published schemas, as an editor or a consumer of results would use them."""

import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from runner.agents.registry import BACKENDS
from runner.document.schemas import schema

from support.tools import ROOT

DOCUMENTS = ("pipeline", "formation", "court")
RECORDS = ("state", "receipt", "gate", "memorial")


def keys_in(part, path=""):
    for key, inner in part.get("properties", {}).items():
        yield f"{path}.{key}", inner
        yield from keys_in(inner, f"{path}.{key}")
    for inner in (part.get("items"), part.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from keys_in(inner, f"{path}[]")


def undescribed(value, part, path=""):
    if isinstance(value, list):
        for item in value:
            yield from undescribed(item, part.get("items", {}), f"{path}[]")
    elif isinstance(value, dict) and ("properties" in part or "additionalProperties" in part):
        for key, item in value.items():
            inner = part.get("properties", {}).get(key, part.get("additionalProperties"))
            yield from [f"{path}.{key}"] if inner is None else undescribed(item, inner, f"{path}.{key}")


@pytest.mark.parametrize("name", DOCUMENTS + RECORDS)
def test_a_schema_is_valid_stands_alone_and_describes_every_key(name):
    Draft202012Validator.check_schema(schema(name))
    assert "$ref" not in json.dumps(schema(name))
    assert [path for path, part in keys_in(schema(name)) if not part.get("description")] == []


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_default_is_valid(name):
    for path, part in keys_in(schema(name)):
        assert "default" not in part or Draft202012Validator(part).is_valid(part["default"]), path


@pytest.mark.parametrize(
    "path", [*ROOT.glob("formations/*.yaml"), *ROOT.glob("edict-templates/*.yaml")], ids=lambda p: p.stem
)
def test_an_editor_accepts_a_shipped_document(path):
    document = YAML(typ="safe").load(path)
    # A base that others extend has no verifiers of its own.
    document |= {"extends": "something"} if path.stem == "pull-request" else {}
    Draft202012Validator(schema(document["kind"])).validate(document)


def test_an_editor_accepts_plain_scalars_and_a_document_that_extends(project):
    pipeline, formation = (
        Draft202012Validator(json.loads(project.command("schema", kind).stdout)) for kind in DOCUMENTS[:2]
    )
    assert pipeline.is_valid({"env": {"V": 3.1}, "steps": [True, {"cmd": True}], "x-anchors": {}})
    assert not pipeline.is_valid({"steps": [{"cmd": "ls", "alowFail": True}]})
    assert formation.is_valid({"extends": "builtin:pull-request", "stages": [{"role": "isolate"}]})
    assert not formation.is_valid({"stages": [{"role": "isolate"}]})


def eventful_pipeline(project):
    project.apply({"steps": [{"cmd": "false", "allowFail": True}, "test -e go", "true"]})
    project.write("go", "")
    return project.resume()


def eventful_formation(project):
    project.cue(
        {
            "any": {"tokens": 3},
            "adversarial work": {"set": {"dispatch": [{"focus": "why"}]}},
            "work": {"run": "touch new"},
            "verifier/first": {"set": {"verdict": "fail"}},
        }
    )
    return project.apply(project.formation(work={"steps": ["true"]}))


def eventful_court(project):
    charge = {"impeachments": [{"ministry": "war", "charge": "untested"}]}
    project.cue({"any": {"tokens": 3}, "censor": {"set": charge}, "war/maps": {"exit": 1}})
    offices = {"war": {"steps": ["false"]}}
    return project.apply(
        project.court(ministries=["war"], bureaus=True, offices=offices, tokenBudget=1000, tokenWarnRatio=0)
    )


@pytest.mark.parametrize("scenario", [eventful_pipeline, eventful_formation, eventful_court])
def test_the_files_of_a_run_fit_their_schemas(project, scenario):
    files = list(scenario(project).folder.glob("*.json"))
    assert len(files) >= 2
    for file in files:
        content = json.loads(file.read_text())
        Draft202012Validator(schema(file.stem)).validate(content)
        assert list(undescribed(content, schema(file.stem))) == []


def test_editors_know_every_back_end():
    assert {*schema("formation")["properties"]["agent"]["properties"]["use"]["enum"]} == {"checks", *BACKENDS}
