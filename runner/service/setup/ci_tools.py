"""The toolchains that a CI job must install before it can run a project's gate."""

import posixpath
import shlex

from msgspec import Struct

from runner.model.codec import Json
from runner.service.setup.project_files import ProjectFiles, table
from runner.service.setup.toolchains import Toolchain

# All are Debian with compilers and git. The job's other languages come from Debian's packages.
_GITLAB_IMAGES = {"node": "node:lts-trixie", "rust": "rust:trixie", "go": "golang:trixie"}
_PYTHON_IMAGE = "python:3-trixie"


class CiTools(Struct, frozen=True):
    languages: tuple[str, ...]
    python_programs: tuple[str, ...]
    node_commands: tuple[str, ...]
    python_version_file: str | None
    node_version_file: str | None
    submodules: bool
    lfs: bool

    @property
    def gitlab_image(self) -> str:
        images = (image for language, image in _GITLAB_IMAGES.items() if language in self.languages)
        return next(images, _PYTHON_IMAGE)

    @property
    def gitlab_commands(self) -> list[str]:
        commands = []
        if self.gitlab_image == _GITLAB_IMAGES["rust"]:
            commands.append("rustup component add clippy")
        elif "rust" in self.languages:
            commands += ["apt-get install -y -qq rustup", "rustup default stable"]
        if "go" in self.languages and self.gitlab_image != _GITLAB_IMAGES["go"]:
            # Debian's Go then fetches the version that go.mod asks for.
            commands += ["apt-get install -y -qq golang-go", "export GOTOOLCHAIN=auto"]
        if "java" in self.languages:  # Debian's Gradle is too old, so a project needs its `gradlew`
            commands.append("apt-get install -y -qq default-jdk-headless maven")
        if "cmake" in self.languages:
            commands.append("apt-get install -y -qq cmake")
        for program in self.python_programs:
            commands += [
                f"python3 -m venv /opt/{program}",
                f"/opt/{program}/bin/pip install --quiet {program}",
                f"ln -s /opt/{program}/bin/{program} /usr/local/bin/",
            ]
        if self.python_version_file and "uv" not in self.python_programs:
            # uv reads the version that the project asks for, and fetches it if the image has another.
            folder = shlex.quote(posixpath.dirname(self.python_version_file) or ".")
            commands += [
                "python3 -m venv /opt/uv",
                "/opt/uv/bin/pip install --quiet uv",
                f"/opt/uv/bin/uv venv --quiet --seed --directory {folder} /opt/python",
                'export PATH="/opt/python/bin:$PATH"',
            ]
        return [*commands, *self.node_commands]


def ci_tools(repository: ProjectFiles, folder: str, toolchains: tuple[Toolchain, ...]) -> CiTools:
    """`folder` is where the policy is, in the repository."""

    def of(language: str) -> list[Toolchain]:
        return [toolchain for toolchain in toolchains if toolchain.language == language]

    def path(toolchain: Toolchain, name: str) -> str:
        return posixpath.normpath(posixpath.join(folder, toolchain.folder, name))

    def version_file(language: str, *names: str) -> str | None:
        paths = [path(toolchain, name) for toolchain in of(language) for name in names]
        return next((each for each in (*paths, *names) if each in repository.names), None)

    python_file = version_file("python", ".python-version")
    if python_file is None:
        manifests = (path(toolchain, "pyproject.toml") for toolchain in of("python"))
        python_file = next((each for each in manifests if _names_python(repository.toml(each))), None)
    node_commands = []
    for toolchain in of("node"):
        if not toolchain.manager:
            continue
        pinned = "packageManager" in repository.json(path(toolchain, "package.json"))
        # --force, since an image may have another program of the same name.
        if pinned and toolchain.manager != "bun":
            node_commands += ["npm install --global --force corepack", "corepack enable"]
        else:
            node_commands.append(f"npm install --global --force {toolchain.manager}")
    return CiTools(
        languages=tuple(dict.fromkeys(toolchain.language for toolchain in toolchains)),
        python_programs=tuple(dict.fromkeys(each.manager for each in of("python") if each.manager)),
        node_commands=tuple(dict.fromkeys(node_commands)),
        python_version_file=python_file,
        node_version_file=version_file("node", ".nvmrc", ".node-version"),
        submodules=".gitmodules" in repository.names,
        lfs="filter=lfs" in repository.text(".gitattributes"),
    )


def _names_python(pyproject: Json) -> bool:
    """In one of the two places where GitHub's setup-python looks."""
    if "project" in pyproject:
        return "requires-python" in table(pyproject, "project")
    return "python" in table(pyproject, "tool", "poetry", "dependencies")
