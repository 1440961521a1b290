"""The languages of which only the names of files are known."""

from runner.languages.language import Language

OTHERS = (
    Language(suffixes=(".c", ".h", ".cc", ".cpp", ".hpp")),
    Language(suffixes=(".cs",)),
    Language(suffixes=(".ex", ".exs")),
    Language(suffixes=(".lua",)),
    Language(suffixes=(".php",), test_settings=("phpunit.xml*",)),
    Language(suffixes=(".pl", ".pm", ".t"), test_globs=("/t/",)),
    Language(suffixes=(".sh", ".bats"), test_globs=("*.bats", "test.sh")),
    Language(suffixes=(".swift",)),
)
