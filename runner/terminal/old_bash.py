"""Making the bash 3.2 of macOS stop at a failing `[[ ]]` or `(( ))`, as bash does from 4.1 on."""

import re
import sys

from runner.model.errors import Refused

# There, `sh` is the same program.
OLD_BASHES = ("/bin/bash", "/bin/sh") if sys.platform == "darwin" else ()
_MAY_BE_A_TEST = re.compile(r"\[\[\s|(?<!\$)\(\(")
_TESTS = '[(test_command "[[") (compound_statement "((")] @found'


def with_stopping_tests(script: str) -> str:
    """Each test becomes `{ TEST || false; }`, which has the same status and stays on its line."""
    if not _MAY_BE_A_TEST.search(script):
        return script
    from runner.languages.syntax import Grammar, source_bytes, text_of

    grammar = Grammar("tree_sitter_bash")
    root = grammar.parse(script)
    insertions = []
    for statement in [root] if root.is_error else root.children:
        if not statement.has_error:
            for test in grammar.find(statement, _TESTS):
                insertions += [(test.start_byte, b" { "), (test.end_byte, b" || false; }")]
        elif _MAY_BE_A_TEST.search(text_of(statement)):
            raise Refused(
                "the bash 3.2 of macOS does not stop at a failing [[ ]] or (( )), and the runner cannot read "
                f"the command at line {statement.start_point.row + 1} to correct that. Correct its syntax, "
                "or put a newer bash on the PATH"
            )
    text = bytearray(source_bytes(script))
    for offset, inserted in sorted(insertions, reverse=True):
        text[offset:offset] = inserted
    return text.decode()
