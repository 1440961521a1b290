"""`runner attest`, and `verify --key`."""

import base64
import hashlib
import json
import sys

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from runner.model.errors import Refused
from runner.service.verification.attestation import attest, signature_problems
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder


def key_pair(project, name="key", key=None, password=None):
    key = key or ed25519.Ed25519PrivateKey.generate()
    lock = pem.BestAvailableEncryption(password) if password else pem.NoEncryption()
    private, public = project.root / f"{name}.pem", project.root / f"{name}.pub"
    private.write_bytes(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, lock))
    public.write_bytes(key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo))
    return private, public


def problems(folder, public):
    return " | ".join(signature_problems(verify(RunFolder(folder)), public))


def test_the_envelope_is_dsse_around_an_in_toto_statement(project, copy):
    private, public = key_pair(project)
    assert "nobody has signed" in project.json("verify", copy, "--key", public, code=1)["problems"][0]
    project.command("attest", copy, "--key", private)
    assert project.json("verify", copy, "--key", public)["signed"] is True

    envelope, gate = (json.loads((copy / name).read_text()) for name in ("attestation.json", "gate.json"))
    payload = base64.b64decode(envelope["payload"])
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    pem.load_pem_public_key(public.read_bytes()).verify(
        base64.b64decode(envelope["signatures"][0]["sig"]), signed
    )
    statement = json.loads(payload)
    digests = {each["name"]: each["digest"]["sha256"] for each in statement["subject"]}
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert digests["tree"] == gate["subject"]["tree"]
    assert digests["gate.json"] == hashlib.sha256((copy / "gate.json").read_bytes()).hexdigest()
    assert statement["predicate"].items() >= {"verdict": "PASS", **gate["subject"]}.items()


def _other_signature(envelope):
    envelope["signatures"][0]["sig"] = base64.b64encode(bytes(64)).decode()


def _other_payload(envelope):
    envelope["payload"] = base64.b64encode(base64.b64decode(envelope["payload"]) + b" ").decode()


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (_other_signature, "no valid signature"),
        (_other_payload, "no valid signature"),
        (lambda envelope: envelope.update(payloadType="text/plain"), "no valid signature"),
        (lambda envelope: envelope["signatures"].clear(), "no valid signature"),
        (lambda envelope: envelope.update(payload=7), "not a DSSE envelope"),
        (lambda envelope: envelope["signatures"][0].update(sig="?"), "attestation.json"),
        (dict.clear, "not a DSSE envelope"),
    ],
)
def test_an_edited_envelope_fails(project, copy, edit, said):
    private, public = key_pair(project)
    attest(project.caller, RunFolder(copy), private)
    envelope = json.loads((copy / "attestation.json").read_text())
    edit(envelope)
    (copy / "attestation.json").write_text(json.dumps(envelope))
    assert said in problems(copy, public)


@pytest.mark.parametrize("hint", [{}, {"keyid": ""}, {"keyid": "another tool's"}])
def test_a_signature_needs_no_keyid_and_may_stand_among_others(project, copy, hint):
    private, public = key_pair(project)
    attest(project.caller, RunFolder(copy), private)
    envelope = json.loads((copy / "attestation.json").read_text())
    signatures = (base64.b64encode(bytes(64)).decode(), envelope["signatures"][0]["sig"])
    envelope["signatures"] = [hint | {"sig": each} for each in signatures]
    (copy / "attestation.json").write_text(json.dumps(envelope))
    assert problems(copy, public) == ""
    assert "no valid signature" in problems(copy, key_pair(project, "other")[1])


def test_rsa_signs_with_the_padding_that_cosign_verifies_and_pss_still_verifies(project, copy):
    key = rsa.generate_private_key(65537, 2048)
    private, public = key_pair(project, key=key)
    attest(project.caller, RunFolder(copy), private)
    assert problems(copy, public) == ""
    envelope = json.loads((copy / "attestation.json").read_text())
    payload, (signature,) = base64.b64decode(envelope["payload"]), envelope["signatures"]
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    key.public_key().verify(base64.b64decode(signature["sig"]), signed, padding.PKCS1v15(), SHA256())

    pss = padding.PSS(padding.MGF1(SHA256()), padding.PSS.DIGEST_LENGTH)
    signature["sig"] = base64.b64encode(key.sign(signed, pss, SHA256())).decode()
    (copy / "attestation.json").write_text(json.dumps(envelope))
    assert problems(copy, public) == ""


def test_a_signature_holds_for_one_key_and_one_run(project, copy):
    private, public = key_pair(project)
    project.cue({"split": {"set": {"verdict": "fail"}}})
    failed = project.apply(project.formation()).folder
    assert attest(project.caller, RunFolder(failed), private).verdict == "FAIL"
    assert problems(failed, public) == ""
    assert "no valid signature" in problems(failed, key_pair(project, "other")[1])
    (failed / "attestation.json").rename(copy / "attestation.json")
    assert "not about this run" in problems(copy, public)


def test_a_run_that_is_not_consistent_is_not_signed(project, copy):
    next(copy.glob("*.log")).write_text("edited")
    with pytest.raises(Refused, match="not consistent"):
        attest(project.caller, RunFolder(copy), key_pair(project)[0])
    assert not (copy / "attestation.json").exists()


def test_an_edited_report_from_the_runs_own_template_is_not_signed(project):
    project.write("report.j2", "{{ verdict }}")
    folder = project.apply(project.formation(memorialTemplate="report.j2")).folder
    (folder / "memorial.md").write_text("FAIL")
    with pytest.raises(Refused, match=r"memorial\.md is not what the journal recorded"):
        attest(project.caller, RunFolder(folder), key_pair(project)[0])


def test_a_key_of_the_wrong_kind_is_refused_and_a_locked_one_opens(project, copy):
    private, public = key_pair(project, key=ec.generate_private_key(ec.SECP256R1()), password=b"sesame")
    for key, said in {
        public: "private key",
        private: "FORMATION_KEY_PASSWORD",
        copy / "gone": "cannot read",
    }.items():
        with pytest.raises(Refused, match=said):
            attest(project.caller, RunFolder(copy), key)
    with pytest.raises(Refused, match="public key"):
        problems(copy, private)
    project.env["FORMATION_KEY_PASSWORD"] = "sesame"
    attest(project.caller, RunFolder(copy), private)
    assert problems(copy, public) == ""


def test_without_the_extra_the_message_says_how_to_get_it(project, copy, monkeypatch):
    monkeypatch.setitem(sys.modules, "securesystemslib.dsse", None)
    with pytest.raises(Refused, match=r"\[attest\]"):
        attest(project.caller, RunFolder(copy), project.root / "key.pem")
