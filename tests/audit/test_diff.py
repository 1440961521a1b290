"""`runner diff`, and the diff that verifiers get: exact bytes, no secrets, and any size."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runner.audit.hunks import hunks
from runner.git.command import Stopped

from support.formations import PAUSE, crash, diff, lean, reading
from support.project import wait_until

TOKEN = "made-up-token-value"
KEY = "-----BEGIN KEY-----\nfirst line of it\nab\nlast line of it"


def printed_diff(project):
    with project.start("diff", "last", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        patch, notice = process.communicate()
    assert process.returncode == 0
    return patch, notice.decode()


def test_bytes_that_are_not_utf8_survive_the_patch(project):
    old, new = b"caf\xe9\r\n\xff\xfe\n", b"caf\xe8\r\n\xff\xfe\n\\xe9"
    project.write("../new", new)
    file = project.write(os.fsdecode(b"caf\xe9"), old)
    assert project.apply(lean(project, modify="cat ../new | tee caf* added", verifiers=reading())).ok
    assert "+caf\\xe8" in project.requests(role="verifier")[0]["input"]["diff"]["text"]
    patch, notice = printed_diff(project)
    file.write_bytes(old)
    project.write("../patch", patch)
    project.shell("rm added; git apply --whitespace=nowarn ../patch")
    assert (file.read_bytes(), (project.workspace / "added").read_bytes(), notice) == (new, new, "")


def test_a_written_secret_is_masked_also_where_its_value_is_no_longer_set(project):
    project.env |= {"TOKEN": TOKEN, "KEY": KEY}
    write = 'echo "a=$TOKEN" > npmrc; echo "$KEY" > pem; echo $TOKEN | base64 -w9 > coded; touch $TOKEN plain'
    project.apply(lean(project, secrets=["TOKEN", "KEY"], modify=write))
    del project.env["TOKEN"], project.env["KEY"]
    patch, notice = printed_diff(project)
    assert b"+a=***\n" in patch and patch.count(b"# A secret in this file") == 4
    assert not any(part in patch for part in (b"made-up", b"line of it", b"+ab", b"bWFkZS11c"))
    assert notice.endswith("not exact for: coded, ***, npmrc, pem\n")


def test_no_notice_where_the_secret_is_outside_the_patch(project):
    project.env["TOKEN"] = TOKEN
    project.write("settings", TOKEN + "\n" * 20)
    project.apply(lean(project, secrets=["TOKEN"], modify="echo more >> settings"))
    assert "+more" in diff(project) and "secret" not in diff(project)


def test_after_a_crash_files_are_shown_only_if_the_secrets_are_known(project):
    project.env["TOKEN"] = TOKEN
    crash(project, lean(project, secrets=["TOKEN"], modify=f"echo a=$TOKEN > npmrc; {PAUSE}"))
    assert "+a=***" in diff(project)
    del project.env["TOKEN"]
    assert "set TOKEN" in diff(project) and TOKEN not in diff(project)


def test_a_secrets_earlier_value_never_reaches_the_runs_folder(project):
    project.env["TOKEN"] = TOKEN
    keys = {"modify": "echo registry token=$TOKEN > npmrc", "work": "test -e ../fix; cat npmrc"}
    project.apply(lean(project, secrets=["TOKEN"], verifiers=reading("docs/first.md"), **keys))
    project.write("../fix", "")
    project.env["TOKEN"] = "the-next-value"
    result = project.resume()
    assert result.ok and "token=***" in project.requests(role="verifier")[0]["input"]["diff"]["text"]
    files = [path for path in result.folder.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("with_git", [True, False])
def test_a_large_diff_applies(project, with_git):
    lines = [b"line %d \xe9\r\n" % number for number in range(50_000)]
    old = b"".join(lines)
    new = b"".join(line if number % 20 else b"changed\n" for number, line in enumerate(lines)) + b"end"
    project.shell("git config --global diff.external false; git config --global core.autocrlf input")
    body = hunks(old, new, project.env if with_git else {"PATH": ""}, threading.Event())
    assert body.count(b"\n-") == (2500 if with_git else 50_000)
    project.write("file", old)
    project.write("../patch", b"--- a/file\n+++ b/file\n" + body)
    project.shell("HOME=/nowhere git apply --whitespace=nowarn ../patch")
    assert (project.workspace / "file").read_bytes() == new


def test_a_stop_ends_a_diff_that_git_is_still_making(project):
    slow_git = project.write("../bin/git", f'#!/bin/sh\necho $$ > "{project.root}/pid"\nexec sleep 600\n')
    slow_git.chmod(0o755)
    environ, stop = {"PATH": f"{slow_git.parent}:{project.env['PATH']}"}, threading.Event()
    pid = project.root / "pid"
    with ThreadPoolExecutor(1) as thread:
        making = thread.submit(hunks, b"a\n" * 1000, b"b\n" * 1000, environ, stop)
        wait_until(lambda: pid.exists() and pid.read_text())
        stop.set()
    assert isinstance(making.exception(), Stopped) and not psutil.pid_exists(int(pid.read_text()))
