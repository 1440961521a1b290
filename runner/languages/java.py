"""Java. Of the other languages that Maven and Gradle build, only the names of files are known."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from runner.languages.blocks import Block, definitions
from runner.languages.code_syntax import ancestors
from runner.languages.java_code import GRAMMAR, JavaSyntax
from runner.languages.language import (
    TEST_STRING,
    CheckTool,
    Definition,
    Language,
    Manifest,
    SuspectPatterns,
    Suspicion,
    near,
)
from runner.languages.syntax import name_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Of JUnit 4 and 5, TestNG and jqwik.
_TEST_ANNOTATION = re.compile(
    r"@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property)\b"
)


def find_tests(source: str) -> list[Definition]:
    blocks = []
    for node in GRAMMAR.find(GRAMMAR.parse(source), "[(class_declaration) (method_declaration)] @found"):
        if node.type == "class_declaration" or _is_test(node):
            blocks.append(Block(name_of(node), node.type == "method_declaration", node, node))
    return definitions(source, blocks)


def _is_test(method: Node) -> bool:
    modifiers = method.children[0].children if method.children[0].type == "modifiers" else []
    if any(_TEST_ANNOTATION.match(text_of(each)) for each in modifiers):
        return True
    # JUnit 3 goes by the name, in a subclass of TestCase.
    owner = next((each for each in ancestors(method) if each.type == "class_declaration"), method)
    is_test_case = text_of(owner.child_by_field_name("superclass")).endswith("TestCase")
    return is_test_case and name_of(method).startswith("test") and "public" in map(text_of, modifiers)


_RUNNER_STRING = r'"[\w.]{0,40}(?i:junit|surefire|testng|gradle\.test)[\w.]{0,60}"'
_SUSPECTS: SuspectPatterns = {
    Suspicion.DETECTS_RUNNER: (
        near(r"\b(?:getStackTrace|StackWalker|forName|getProperty|getenv)\b", _RUNNER_STRING),
        near(r"\b(?:getStackTrace|StackWalker|getenv)\b", TEST_STRING),
    ),
    Suspicion.ALWAYS_EQUAL: (r"\bboolean equals\([^)\n]{0,80}\)\s*\{\s*return true;",),
    Suspicion.REPLACES_RUNNER: (r"\bpackage (?:org\.(?:junit|opentest4j|testng|hamcrest|assertj)|junit)\b",),
}

JAVA = Language(
    suffixes=(".java",),
    test_globs=("**/src/it/", "**/src/*Test/", "**/src/testFixtures/"),
    test_settings=("maven.config", "jvm.config", "testng.xml"),
    manifests=(Manifest("pom.xml"), Manifest("build.gradle*")),
    check_tools=(
        CheckTool(
            ("mvn", "mvnw", "gradle", "gradlew"),
            ("checkstyle*.xml", "pmd*.xml", "spotbugs*.xml", "detekt*.yml", "detekt*.xml"),
        ),
    ),
    find_tests=find_tests,
    inherits_tests=True,
    shared_state_pattern=r"\b(?:System\.(?:set|clear)\w+|setDefault|mockStatic)\(|^[ \t]*[A-Z]\w*\.\w+ = ",
    dotted_suites=(".java",),
    definition_pattern=(
        r"^[ \t]*(?:\w+ +){0,5}(?:class|interface|enum|record) +(\w+)"
        r"|^[ \t]*(?:(?:public|protected|private|static|final|default|abstract|synchronized) +)++"
        r"[\w.<>\[\], ?]{1,200}? (\w+) *[(=]"
    ),
    missing_name_pattern=r"symbol: +(?:method|class|variable) (\w+)",
    suspects=_SUSPECTS,
    code=JavaSyntax(),
)
KOTLIN_AND_SCALA = Language(suffixes=(".kt", ".scala"), dotted_suites=(".kt",))
