"""Finding the projects in a folder, and the toolchain of each."""

import posixpath
import re
from collections.abc import Callable, Iterator

from runner.service.setup import built_projects, node_projects, python_projects
from runner.service.setup.project_files import ProjectFiles, path_pattern
from runner.service.setup.toolchains import LINT, TESTS, Check, Command, Toolchain
from runner.suites.runners.cargo_runner import SKIP_VARIABLE

_DEEPEST_PROJECT = 3
# Projects in these folders are samples, test data or other people's code.
_NOT_OUR_PROJECTS = re.compile(
    r"\..*|_.*|(.*[-_])?(examples?|samples?|demos?|docs?|fixtures?|templates?|benchmarks?|benches|fuzz)"
    r"|tests?|testdata|vendor|third[-_]party|target|dist|build"
)
# Else the update would take a submodule away from the commit that the user has checked out.
_NO_SUBMODULE_HAS_MOVED = """test -z "$(git submodule status --recursive | grep '^[+U]')\""""


def _rust(files: ProjectFiles) -> Toolchain | None:
    if not files.has("/Cargo.toml"):
        return None
    checks = (
        Check(TESTS, Command(f"cargo test --workspace --no-fail-fast -- ${SKIP_VARIABLE}"), "cargo"),
        Check(LINT, Command("cargo clippy --workspace"), only_new=True),
    )
    if files.has("/Cargo.lock"):
        return Toolchain("rust", (Command("cargo fetch --locked"),), checks, outputs=("target/",))
    return Toolchain("rust", (Command("cargo fetch"),), checks, outputs=("target/", "Cargo.lock"))


def _go(files: ProjectFiles) -> Toolchain | None:
    if not (files.has("/go.mod") and files.has("*_test.go")):
        return None
    checks = (
        Check(TESTS, Command("go test -json ./..."), "go", without_report="go test ./..."),
        # `go test` runs some of vet's checks, and a newer Go has stricter ones.
        Check(TESTS, Command("go test -json -vet=off ./..."), "go", without_report="go test -vet=off ./..."),
        Check(LINT, Command("go vet ./..."), only_new=True),
    )
    return Toolchain("go", (Command("go mod download"),), checks)


def _make(files: ProjectFiles) -> Toolchain | None:
    text = "\n".join(map(files.text, ("GNUmakefile", "makefile", "Makefile")))
    targets = " ".join(re.findall(r"^([\w .-]+):(?!=)", text, re.MULTILINE)).split()
    test = next((name for name in ("test", "tests", "check") if name in targets), None)
    if test is None:
        return None
    checks = [Check(TESTS, Command(f"make {test}"))]
    checks += [
        Check(LINT, Command(f"make {name}")) for name in ("lint", "check") if name in targets and name != test
    ]
    # Only `isolate` may write, so it builds. Without `all`, the first target could be anything.
    install = (Command("make all"),) if "all" in targets else ()
    return Toolchain("make", install, tuple(checks))


_DETECTORS: dict[Callable[[ProjectFiles], Toolchain | None], tuple[str, ...]] = {
    python_projects.detect: ("pyproject.toml", "setup.py", "requirements.txt"),
    node_projects.detect: ("package.json",),
    _rust: ("Cargo.toml",),
    _go: ("go.mod",),
    built_projects.maven: ("pom.xml",),
    built_projects.gradle: ("build.gradle", "build.gradle.kts"),
}


def toolchains_of(files: ProjectFiles) -> list[Toolchain]:
    """Every project that has tests. CMake and make count only where there is no other."""
    found: list[Toolchain] = []
    for detect, manifests in _DETECTORS.items():
        covered = []
        if toolchain := detect(files):
            found.append(toolchain)
            covered.append("")
        for folder in _folders_with(files, manifests):
            # The tests of a project take in the projects below it, except in Go.
            if detect is not _go and f"{folder}/".startswith(tuple(covered)):
                continue
            below = files.under(folder)
            if toolchain := detect(below):
                found.append(toolchain.in_folder(folder, _paths(below, folder, manifests)))
                covered.append(f"{folder}/")
    if not found and (toolchain := built_projects.cmake(files) or _make(files)):
        found.append(toolchain)
    return found


def submodule_steps(files: ProjectFiles) -> tuple[Command, ...]:
    if files.has("/.gitmodules"):
        return (Command("git submodule update --init --recursive", condition=_NO_SUBMODULE_HAS_MOVED),)
    return ()


def _folders_with(files: ProjectFiles, manifests: tuple[str, ...]) -> Iterator[str]:
    """Outer folders come first."""
    for folder in sorted({posixpath.dirname(name) for name in files.matching(*manifests)} - {""}):
        names = folder.split("/")
        if len(names) <= _DEEPEST_PROJECT and not any(map(_NOT_OUR_PROJECTS.fullmatch, names)):
            yield folder


def _paths(files: ProjectFiles, folder: str, manifests: tuple[str, ...]) -> tuple[str, ...]:
    """The project's folder, and the folders beside it that its manifests name."""
    named = re.findall(r"(?<=[\"'\s:=])\.\.(?:/[\w.@-]+)*(?=[/\"'\s])", "\n".join(map(files.text, manifests)))
    paths = {posixpath.normpath(f"{folder}/{name}") for name in named}
    if "." in paths:  # it depends on the whole repository
        return ()
    inside = sorted(path for path in paths if not path.startswith(".."))
    return tuple(map(path_pattern, dict.fromkeys((f"{folder}/", *inside))))
