"""The registry of languages. Other code asks `language_of(path)`, and names no language itself."""

import posixpath

from runner.languages import go, java, javascript, others, python, ruby, rust
from runner.languages.language import Language, Manifest

LANGUAGES = (
    python.PYTHON,
    python.CYTHON,
    javascript.JAVASCRIPT,
    javascript.TYPESCRIPT,
    javascript.TSX,
    javascript.COMPONENTS,
    go.GO,
    rust.RUST,
    java.JAVA,
    java.KOTLIN_AND_SCALA,
    ruby.RUBY,
    *others.OTHERS,
)
NOT_SOURCE = Language(suffixes=())
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
MANIFESTS = {manifest.name: manifest for language in LANGUAGES for manifest in language.manifests}


def language_of(path: str) -> Language:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1], NOT_SOURCE)


def is_source(path: str) -> bool:
    return language_of(path) is not NOT_SOURCE


def manifest_of(path: str) -> Manifest | None:
    return MANIFESTS.get(posixpath.basename(path))
