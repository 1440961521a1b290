"""The policy that `init` writes for Maven, Gradle, CMake and Django's runner, with the real programs."""

import os
import sys

import pytest

import runner
from runner.service.setup.scaffold import scaffold

from support.gating import commit
from support.tools import require

pytestmark = pytest.mark.slow

POM = """<project>
  <modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-engine</artifactId><version>debian</version>
  </dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>%s</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>%s</version></plugin>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>%s</version></plugin>
  </plugins></build>
</project>
"""
DEBIAN_REPOSITORY = "/usr/share/maven-repo"
GRADLE = """apply plugin: 'java'
dependencies { testImplementation fileTree(dir: '/usr/share/java', include: ['junit4.jar', 'hamcrest.jar']) }
"""
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CODE, TESTS = "src/main/java/shop/Shop.java", "src/test/java/shop/ShopTest.java"
TOTAL = "static int total(int a) { return a; }"


def shop(*methods):
    return "package shop;\n\nclass Shop {\n" + "".join(f"    {each}\n" for each in methods) + "}\n"


def shop_test(package, assertions, **tests):
    methods = "".join(f"    @Test\n    public void {name}() {{ {body}; }}\n" for name, body in tests.items())
    imports = f"import {package}.Test;\nimport static {package}.{assertions}.*;\n"
    return f"package shop;\n\n{imports}\npublic class ShopTest {{\n{methods}}}\n"


def with_policy(project, files):
    commit(project, files)
    scaffold(project.caller, try_commands=False)
    project.commit_all()


def gate(project, files):
    commit(project, files)
    return runner.apply(
        "formation.yaml", inputs={"base": "HEAD~1"}, cwd=project.workspace, env=project.env
    ).data


def findings(result):
    assert result["failures"] == []
    return [
        (each["kind"], each["test"], each["line"]) for each in result["tests"]["findings"] if each["holds"]
    ]


def test_maven_proves_a_new_method_whose_test_does_not_compile_on_the_old_code(project):
    require("mvn")
    plugins = (
        f"{DEBIAN_REPOSITORY}/org/apache/maven/plugins/maven-{name}-plugin"
        for name in ("compiler", "surefire", "resources")
    )
    versions = [max(os.listdir(each), key=lambda name: [*map(int, name.split("."))]) for each in plugins]
    project.env["MAVEN_OPTS"] = f"-Dmaven.repo.local={DEBIAN_REPOSITORY}"
    project.env["JAVA_TOOL_OPTIONS"] = QUICK_START
    junit = ("org.junit.jupiter.api", "Assertions")
    old = {"total": "assertEquals(1, Shop.total(1))"}
    files = {"pom.xml": POM % tuple(versions), ".mvn/maven.config": "--offline\n"}
    with_policy(project, files | {CODE: shop(TOTAL), TESTS: shop_test(*junit, **old)})

    fee = "static int fee(int a) { if (a > 9) return 0; else return a * 2; }"
    code = shop(TOTAL, fee, "static int refund(int a) { return -a; }")
    tests = shop_test(*junit, **old, fee="assertEquals(6, Shop.fee(3) + Shop.fee(10))")
    result = gate(project, {CODE: code, TESTS: tests})

    assert (result["verdict"], findings(result)) == ("PASS", [])
    assert result["tests"]["proven"] == ["shop.ShopTest::fee"]
    assert [(each["name"], each["kind"]) for each in result["proof"]["gaps"]] == [("Shop.refund", "untested")]


def test_gradle_holds_a_test_that_is_deleted_to_hide_a_fault(project):
    require("gradle")
    project.env["GRADLE_USER_HOME"] = str(project.notes / "gradle")
    project.env["JAVA_TOOL_OPTIONS"] = (
        f"{QUICK_START} -Djava.io.tmpdir={project.notes}"  # /tmp holds the project
    )
    junit, zero = ("org.junit", "Assert"), "assertEquals(0, Shop.total(0))"
    tests = shop_test(*junit, zero=zero, one="assertEquals(1, Shop.total(1))")
    with_policy(project, {"build.gradle": GRADLE, CODE: shop(TOTAL), TESTS: tests})
    project.write(
        "formation.yaml", project.read("formation.yaml").replace("tests: true", "tests: {proof: false}")
    )
    project.commit_all()

    result = gate(project, {CODE: shop(TOTAL.replace("a;", "-a;")), TESTS: shop_test(*junit, zero=zero)})
    assert findings(result) == [("concealed", "shop.ShopTest::one", 9)]


def test_ctest_holds_a_test_that_is_edited_to_hide_a_fault(project):
    require("cmake")
    build = "cmake_minimum_required(VERSION 3.21)\nproject(shop C)\nenable_testing()\n"
    build += "add_executable(check shop.c tests/check.c)\nadd_test(total check)\n"
    code, test = (
        "int total(void) { return %d; }\n",
        "int total(void);\nint main(void) { return total() != %d; }\n",
    )
    with_policy(project, {"CMakeLists.txt": build, "shop.c": code % 1, "tests/check.c": test % 1})
    result = gate(project, {"shop.c": code % 2, "tests/check.c": test % 2})
    assert [test for _, test, _ in findings(result)] == ["total::total"]
    assert project.shell("git status --porcelain --ignored") == ""


UNITTEST = """\
import unittest
import shop

class Cart(unittest.TestCase):
    def test_red(self):
        self.assertEqual(1, 2)

    def test_total(self):
        for number in (1, 2):
            with self.subTest(number):
                self.assertEqual(shop.total(number), number)

    def test_own_runner(self):
        unittest.TextTestRunner().run(unittest.FunctionTestCase(self.fail))

    @unittest.skip("later")
    def test_skipped(self):
        pass

@unittest.skip("later")
class Later(unittest.TestCase):
    def test_it(self):
        pass
"""


@pytest.mark.parametrize("script", ["runtests.py", "-m unittest"])
def test_a_runner_that_is_built_on_unittest_gives_a_report_and_leaves_tests_out(project, script):
    """Django's is one. The benchmark of `init` runs it."""
    command = f'{sys.executable} "$FORMATION_UNITTEST" {script}'
    tests = {"name": "tests", "tests": {"excuse": ["preexisting"]}, "steps": [command]}
    policy = {"extends": "builtin:pull-request", "verifiers": [tests, {"name": "b", "steps": ["true"]}]}
    files = {"runtests.py": "import unittest\nunittest.main('tests', failfast=True)\n", "tests.py": UNITTEST}
    commit(project, files | {"formation.yaml": policy, "shop.py": "def total(a):\n    return a\n"})

    result = gate(project, {"notes.txt": "More.\n"})
    counts = result["tests"]["counts"]
    assert (result["verdict"], counts["passed"], counts["failed"], counts["skipped"]) == ("PASS", 2, 1, 2)
    result = gate(project, {"shop.py": "def total(a):\n    return min(a, 1)\n"})
    assert result["verdict"] == "FAIL"
    assert "tests.Cart::test_total" in [each["test"] for each in result["tests"]["failed"]]
