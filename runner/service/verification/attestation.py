"""Signing a gate, and checking the signature: an in-toto Statement v1 in a DSSE envelope."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from runner.model.codec import Json
from runner.model.errors import Refused, missing_extra
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.verification.verify import Verification, verify
from runner.store.evidence import file_digest
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
    from securesystemslib.signer import SSlibKey  # type: ignore[attr-defined]

ATTESTATION = "attestation.json"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:formation-runner:gate:v1"
PASSWORD_VARIABLE = "FORMATION_KEY_PASSWORD"
# The first signs, since cosign verifies no other. Release 0.1.0 signed with the second.
_RSA_SCHEMES = ("rsa-pkcs1v15-sha256", "rsassa-pss-sha256")


def attest(caller: Caller, folder: RunFolder, key: Path) -> Verification:
    """Sign the verdict, PASS, HOLD or FAIL, of a run that is consistent."""
    with _needing_the_extra():
        from cryptography.hazmat.primitives.serialization import load_pem_private_key
        from securesystemslib.dsse import Envelope
        from securesystemslib.signer import CryptoSigner  # type: ignore[attr-defined]

    verification = verify(folder)
    if verification.problems:
        raise Refused(
            f"nothing was signed, since the run is not consistent: {listing(verification.problems)}"
        )
    if verification.gate and "part" in verification.gate:
        raise Refused("nothing was signed, since the run is only one part of a gate; sign what `merge` makes")
    if verification.verdict is None:
        raise Refused("nothing was signed, since the run has no verdict yet; resume it first")
    password = caller.environ.get(PASSWORD_VARIABLE, "").encode() or None
    with _reading(key, f"a private key in PEM, with its password, if it has one, in {PASSWORD_VARIABLE}"):
        private = load_pem_private_key(key.read_bytes(), password)
        signer = CryptoSigner(private, _with_schemes(private.public_key())[0])
    envelope = Envelope(json.dumps(_statement(verification)).encode(), PAYLOAD_TYPE, {})
    envelope.sign(signer)
    write_json(folder.path / ATTESTATION, envelope.to_dict())
    return verification


def signature_problems(verification: Verification, key: Path) -> Iterator[str]:
    with _needing_the_extra():
        from cryptography.hazmat.primitives.serialization import load_pem_public_key
        from securesystemslib.dsse import Envelope

    with _reading(key, "a public key in PEM (openssl pkey -in PRIVATE -pubout)"):
        keys = _with_schemes(load_pem_public_key(key.read_bytes()))
    path = verification.folder.path / ATTESTATION
    if not path.is_file():
        yield f"{ATTESTATION} is missing: nobody has signed this run"
        return
    try:
        data = read_json(path)
        # In DSSE a `keyid` is an optional hint, and the library requires its own. So all are tried.
        signatures = [base64.urlsafe_b64decode(signature["sig"]) for signature in data["signatures"]]
        envelope = Envelope.from_dict(data | {"signatures": []})
        if not any(_verifies(each, signature, envelope.pae()) for each in keys for signature in signatures):
            yield f"{ATTESTATION} has no valid signature by {key}"
            return
        signed = json.loads(envelope.payload) if envelope.payload_type == PAYLOAD_TYPE else None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        yield f"{ATTESTATION} is not a DSSE envelope: {error!r}"
        return
    if verification.consistent and signed != _statement(verification):
        yield f"{ATTESTATION} is validly signed, but not about this run as it stands"


def _with_schemes(public: "PublicKeyTypes") -> list["SSlibKey"]:
    """The key, once for each scheme in which it may have signed."""
    from securesystemslib.signer import SSlibKey  # type: ignore[attr-defined]

    key = SSlibKey.from_crypto(public)
    if key.keytype == "rsa":
        return [SSlibKey.from_crypto(public, scheme=scheme) for scheme in _RSA_SCHEMES]
    return [key]


def _verifies(key: "SSlibKey", signature: bytes, message: bytes) -> bool:
    from securesystemslib.exceptions import UnverifiedSignatureError
    from securesystemslib.signer import Signature  # type: ignore[attr-defined]

    try:
        key.verify_signature(Signature(key.keyid, signature.hex()), message)
    except UnverifiedSignatureError:
        return False
    return True


def _statement(verification: Verification) -> Json:
    """The journal holds the digest of every log and every piece of evidence, so its own covers them."""
    gate, folder = verification.gate, verification.folder
    assert gate
    digests = {name: file_digest(folder.path / name) for name in ("gate.json", "journal.jsonl")}
    # The commit is no subject: what was verified is the tree, which may hold edits beyond it.
    digests = {"tree": gate["subject"]["tree"], **digests}
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": value}} for name, value in digests.items() if value],
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            "run": gate["id"],
            **{key: gate[key] for key in ("verdict", "startedAt", "endedAt", "runnerVersion")},
            **gate["subject"],
            "brokenRules": sorted({failure["rule"] for failure in gate["failures"]}),
        },
    }


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise missing_extra("attest", "a signature") from None


@contextmanager
def _reading(key: Path, wanted: str) -> Iterator[None]:
    from cryptography.exceptions import UnsupportedAlgorithm

    try:
        yield
    except OSError as error:
        raise Refused(f"--key: cannot read {key}: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise Refused(f"--key takes {wanted}. Of {key}: {error}") from None
