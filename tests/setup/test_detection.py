"""Which commands `init` finds in a project's files."""

import pytest
from ruamel.yaml import YAML

import runner
from runner.service.setup.package_scripts import test_command as report_command
from runner.service.setup.scaffold import detected_policy, scaffold

PYTEST = {"tests/test_a.py": ""}
PROJECT = "[project]\nname = 'a'\n"
RUFF = "[tool.ruff]\n"


def node(test="jest", lock=None, **scripts):
    package = {"scripts": {"test": test} | scripts, "devDependencies": {}}
    return {"package.json": package} | ({lock: ""} if lock else {})


def detect(project, files):
    for name, content in files.items():
        project.write(name, content)
    notes = scaffold(project.caller, try_commands=False).notes
    assert runner.load("formation.yaml", cwd=project.workspace).warnings == []
    return YAML(typ="safe").load(project.read("formation.yaml")), " ".join(notes)


def commands(role):
    texts = (step if isinstance(step, str) else step["cmd"] for step in role["steps"])
    return [text.rpartition('bin:$PATH" ')[2] for text in texts]


def verifiers(policy):
    return {verifier["name"]: commands(verifier) for verifier in policy["verifiers"]}


@pytest.mark.parametrize(
    ("files", "install"),
    [
        ({"pyproject.toml": PROJECT}, "-e . pytest"),
        (
            {"pyproject.toml": PROJECT + "optional-dependencies = {dev = ['a'], ci = ['pytest>7']}"},
            "-e '.[ci]'",
        ),
        ({"setup.py": "setup(extras_require={'qa': ['a[b]', 'pytest']})"}, "-e '.[qa]'"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  pytest\n"}, "-e '.[testing]'"),
        (
            {"pyproject.toml": "[dependency-groups]\nunit = ['pytest']\ndev = [{include-group = 'unit'}]"},
            "'pip>=25.1'\n.venv/bin/python -m pip install --quiet --group dev",
        ),
        (
            {"requirements.txt": "a", "requirements/ci.txt": "pytest==8 # pinned"},
            "-r requirements.txt -r requirements/ci.txt",
        ),
        (
            {
                "setup.py": "",
                "tox.ini": "[testenv]\nextras = a\ndeps =\n pytest<9\n -r{toxinidir}/b.txt\n py38: c",
            },
            "-e '.[a]' 'pytest<9' -r b.txt",
        ),
        ({"pyproject.toml": "[tool.hatch.envs.default]\ndependencies = ['pytest', 'a']"}, "--quiet pytest a"),
        (
            {"pyproject.toml": RUFF, "requirements-lint.txt": "black\nruff==0.4.1"},
            "--quiet ruff==0.4.1 pytest",
        ),
        (
            {"pyproject.toml": PROJECT + "optional-dependencies.test = ['pytest']", "uv.lock": ""},
            "uv sync --locked --inexact --extra test",
        ),
        (
            {"pyproject.toml": "[tool.poetry.group.qa.dependencies]\npytest = '*'", "poetry.lock": ""},
            "poetry install --with qa",
        ),
        (
            {"pyproject.toml": "[tool.pdm.dev-dependencies]\nqa = ['pytest']", "pdm.lock": ""},
            "pdm sync --group qa",
        ),
    ],
)
def test_python_is_installed_from_the_projects_own_lists(project, files, install):
    policy, _ = detect(project, files | PYTEST)
    (command,) = commands(policy["stages"][0])
    assert command.endswith(install)
    assert policy["verifiers"][0]["tests"] is True


def test_of_an_application_that_cannot_be_built_only_the_dependencies_are_installed(project):
    (project.workspace / "src/greet.py").unlink()
    policy, _ = detect(project, PYTEST | {"pyproject.toml": PROJECT, "a.py": "", "b.py": ""})
    assert commands(policy["stages"][0])[0].endswith("--quiet -r .venv/dependencies.txt pytest")


def test_a_linter_that_only_pre_commit_installs_is_left_out(project):
    policy, notes = detect(project, PYTEST | {"pyproject.toml": RUFF, ".pre-commit-config.yaml": "ruff"})
    assert (list(verifiers(policy)), "ruff is left out" in notes) == (["tests", "whitespace"], True)


@pytest.mark.parametrize(
    ("files", "install", "start"),
    [
        (node(), "npm install --no-package-lock", "jest"),
        (node(lock="package-lock.json"), "npm ci", "jest"),
        (node(lock="pnpm-lock.yaml"), "pnpm install --frozen-lockfile", "jest"),
        (node(lock="yarn.lock"), "yarn install --frozen-lockfile", "jest"),
        (node() | {"yarn.lock": "__metadata:\n"}, "yarn install --immutable", "yarn exec jest"),
        (
            node(lock="yarn.lock") | {".yarnrc.yml": "nodeLinker: node-modules"},
            "yarn install --immutable",
            "jest",
        ),
        (node("bun test", "bun.lock"), "bun install --frozen-lockfile", "bun test --reporter=junit"),
    ],
)
def test_node_is_installed_by_the_projects_own_package_manager(project, files, install, start):
    policy, _ = detect(project, files)
    assert commands(policy["stages"][0]) == [install]
    assert verifiers(policy)["tests"][0].startswith(start)


@pytest.mark.parametrize(
    ("script", "plain", "report"),
    [
        ("vitest", "vitest run", "junit"),
        ("cross-env TZ=UTC vitest watch --bail 1 unit", "TZ=UTC vitest run unit", "junit"),
        ("jest --watchAll --env node", "jest --env node", "jest"),
        (
            "node --no-warnings node_modules/jest/bin/jest.js",
            "node --no-warnings node_modules/jest/bin/jest.js",
            "jest",
        ),
        (
            "c8 --100 node --import tsx --test --test-reporter=dot 'a b/*'",
            "node --test --import tsx 'a b/*'",
            "tap",
        ),
        ("nyc mocha -R dot test/", "mocha test/", "tap"),
    ],
)
def test_a_scripts_own_arguments_stay(script, plain, report):
    found = report_command(script)
    assert (found.without_report, found.format) == (plain, report)


@pytest.mark.parametrize("script", ["node test.js", "tape test.js | tap-spec", "bun run.ts", "c8 report"])
def test_other_scripts_are_run_as_they_are_with_a_note(project, script):
    policy, notes = detect(project, node(script))
    assert (verifiers(policy)["tests"], "gives no test report" in notes) == (["npm run test"], True)


def test_a_test_script_is_divided_into_build_tests_and_checks(project):
    scripts = {"pretest": "npm run lint && npm run build", "unit": "ava", "posttest": "npm audit"}
    policy, _ = detect(project, node("npm run unit && tsd", lint="eslint .", build="tsc", **scripts))
    assert verifiers(policy) == {
        "tests": ["npm run build", "ava --tap"],
        "lint": ["npm run lint"],
        "check-tsd": ["tsd"],
    }
    assert policy["maxParallel"] == 1


def test_what_follows_a_build_stays_in_its_verifier(project):
    policy, _ = detect(project, node("ava && eslint . && npm run build && tsd", build="rollup -c"))
    assert verifiers(policy)["build"] == ["npm run build", "tsd"]
    assert list(verifiers(policy)) == ["tests", "build", "check-eslint"]


def test_what_the_install_builds_is_built_again_for_the_tests(project):
    policy, _ = detect(project, node("tape test.js", prepare="npm run dist", dist="rollup -c"))
    assert verifiers(policy)["tests"] == ["npm run prepare", "tape test.js"]


def test_a_lint_script_that_rewrites_files_is_left_out(project):
    policy, notes = detect(
        project, node(lint="run-s 'lint:*'", typecheck="tsc", **{"lint:js": "eslint --fix"})
    )
    assert (verifiers(policy)["types"], "rewrites files" in notes) == (["npm run typecheck"], True)


def test_scripts_that_call_each_other_end(project):
    policy, _ = detect(project, node("npm run a", a="npm test && ava"))
    assert verifiers(policy)["tests"][-1] == "ava --tap"


def test_projects_in_subfolders_become_verifiers_with_paths(project):
    web = {"scripts": {"test": "vitest"}, "dependencies": {"ui": "file:../ui"}}
    files = {"api [1]/go.mod": "", "api [1]/a_test.go": "", "apps/web/package.json": web}
    ignored = {"examples/demo/Cargo.toml": "", "apps/web/part/package.json": web, "untested/go.mod": ""}
    policy, _ = detect(project, files | ignored | {".gitmodules": ""})
    assert {each["name"]: each.get("paths") for each in policy["verifiers"]} == {
        "apps-web-tests": ["/apps/web/", "/apps/ui"],
        "api-1-tests": [r"/api \[1\]/"],
        "api-1-lint": [r"/api \[1\]/"],
        "whitespace": None,
        "conflicts": None,
    }
    submodules, *installs = policy["stages"][0]["steps"]
    assert submodules["cmd"] == "git submodule update --init --recursive"
    assert installs == [
        {"cmd": "npm install --no-package-lock", "cwd": "apps/web"},
        {"cmd": "go mod download", "cwd": "api [1]"},
    ]


def test_two_languages_in_one_folder_are_named_and_no_manifest_is_protected(project):
    policy, _ = detect(project, {"Cargo.toml": "", "Makefile": "test:\n"} | node())
    assert list(verifiers(policy)) == ["node-tests", "rust-tests", "rust-lint"]
    assert policy["protect"] == ["Makefile"]


def test_without_a_report_nothing_would_judge_a_manifest_so_it_is_protected(project):
    assert detect(project, node("uvu"))[0]["protect"] == ["package.json"]


@pytest.mark.parametrize("package", ['{"scripts": []}', "[]", '{"scripts": {"test": 1}}', ""])
def test_a_manifest_of_another_shape_has_no_tests(project, package):
    project.write("package.json", package)
    assert detected_policy(project.caller) is None


def test_a_byte_order_mark_and_crlf_change_nothing(project):
    files = PYTEST | {"pyproject.toml": PROJECT + RUFF, "tox.ini": "[testenv]\ndeps =\n  pytest\n  ruff==1\n"}
    policies = []
    for mark, line_end in (("", "\n"), ("\ufeff", "\r\n")):
        for name, text in files.items():
            project.write(name, mark + text.replace("\n", line_end))
        policies.append(detected_policy(project.caller))
    assert policies[0] == policies[1]
    assert "ruff==1" in policies[0]


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        (
            "tox.ini",
            "[a]\ncommands = flake8 --select E9 tests {posargs}",
            "flake8 --extend-exclude .venv --select E9 tests",
        ),
        ("tox.ini", "[flake8]\n[a]\ncommands = flake8 --exit-zero tests", "flake8 --extend-exclude .venv"),
        ("Makefile", "a:\n\t@$(BIN)/ruff check --fix tests # all", "ruff check --no-fix tests"),
        (
            ".github/workflows/a.yml",
            "  - run: uv run ruff check --output-format github",
            "ruff check --no-fix",
        ),
        ("pyproject.toml", "[tool.tox.env.a]\ncommands = [['mypy', '-p', 'a']]", "mypy --no-pretty -p a"),
        ("pyproject.toml", "[tool.hatch.envs.a.scripts]\nb = 'pyright {args:tests}'", "pyright tests"),
        ("pyproject.toml", "[tool.mypy]", "mypy --no-pretty src"),
        ("mypy.ini", "[mypy]\nfiles = a", "mypy --no-pretty"),
    ],
)
def test_a_linter_runs_as_the_project_runs_it(project, name, text, command):
    files = {"requirements-dev.txt": "ruff\nflake8\nmypy\npyright\n", name: text}
    policy, _ = detect(project, PYTEST | files)
    assert (commands(policy["verifiers"][1]), policy["verifiers"][1]["onlyNew"]) == ([command], True)
    assert len(policy["verifiers"]) == 2


def test_flake8_is_installed_with_its_plugins(project):
    files = {
        "requirements-lint.txt": "flake8\nFlake8-pyproject==1\nsphinx\n",
        "pyproject.toml": "[tool.flake8]",
    }
    for name, text in (PYTEST | files).items():
        project.write(name, text)
    policy = detected_policy(project.caller)
    assert "Flake8-pyproject==1" in policy and "sphinx" not in policy


@pytest.mark.parametrize(("lint", "names"), [("eslint .", ["lint", "types"]), ("eslint . && tsc", ["lint"])])
def test_tsc_is_added_if_no_script_runs_it(project, lint, names):
    package = {"scripts": {"test": "vitest", "lint": lint}, "devDependencies": {"typescript": "5"}}
    assert list(verifiers(detect(project, {"package.json": package, "tsconfig.json": {}})[0]))[1:] == names


WORKSPACE = node("pnpm -r test", "pnpm-lock.yaml") | {
    "pnpm-workspace.yaml": "",
    "packages/a/package.json": {"scripts": {"test": "eslint . && vitest"}},
    "packages/b/package.json": {"scripts": {"test": "vitest run"}},
}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"manage.py": "import django", "a/tests.py": ""}, '"$FORMATION_UNITTEST" manage.py test --noinput'),
        (
            PYTEST | {"tests/settings.py": "INSTALLED_APPS = []"},
            "-m django test --noinput --settings=tests.settings",
        ),
        (PYTEST | {"sample/manage.py": "import django"}, "pytest -q"),
        (
            {"setup.py": "", "a/manage.py": "import django", "a/b/tests.py": ""},
            "a/manage.py test --noinput a/",
        ),
        (PYTEST | {"manage.py": "import django", "requirements.txt": "pytest-django"}, "pytest -q"),
        ({"requirements.txt": "", "tests.py": "def test_a(): pass"}, "python_files=test*.py"),
        (node("pnpm run unit run", unit="vitest"), "vitest run --bail=0"),
        (WORKSPACE, "/1.json)\n(cd packages/b && pnpm exec vitest run"),
        (WORKSPACE | {"vitest.workspace.ts": ""}, "(cd . && pnpm exec vitest run"),
        ({"pom.xml": "", "mvnw": "", "core/pom.xml": "", "core/src/test/A.java": ""}, "./mvnw --batch-mode"),
    ],
)
def test_a_report_is_found(project, files, words):
    tests = detect(project, files)[0]["verifiers"][0]
    assert tests["tests"] and words in commands(tests)[0]


@pytest.mark.parametrize(("root", "steps"), [("BASE_DIR / 'static'", 2), ("'/var/www/static'", 1)])
def test_djangos_static_files_are_collected_only_into_the_project(project, root, steps):
    settings = f"STORAGE = 'ManifestStaticFilesStorage'\nSTATIC_ROOT = {root}\n"
    policy, _ = detect(project, PYTEST | {"manage.py": "import django", "site/settings.py": settings})
    assert len(verifiers(policy)["tests"]) == steps


def test_a_service_that_the_projects_ci_starts_is_named(project):
    workflow = "services:\n  db:\n    image: postgres:16\n"
    assert "seem to need PostgreSQL:" in detect(project, PYTEST | {".github/workflows/a.yml": workflow})[1]
