"""The languages of which only the names of files are known."""

from runner.languages.language import CheckTool, Language

OTHERS = (
    Language(
        suffixes=(".c", ".h", ".cc", ".cpp", ".hpp"),
        check_tools=(CheckTool(("clang-tidy", "clang-format"), (".clang-tidy", ".clang-format*")),),
    ),
    Language(suffixes=(".cs",)),
    Language(suffixes=(".ex", ".exs"), check_tools=(CheckTool(("credo",), (".credo.exs",)),)),
    Language(suffixes=(".lua",), check_tools=(CheckTool(("luacheck",), (".luacheckrc",)),)),
    Language(
        suffixes=(".php",),
        test_settings=("phpunit.xml*",),
        check_tools=(
            CheckTool(("phpstan", "psalm", "phpcs"), ("phpstan*.neon*", "psalm*.xml*", "*phpcs.xml*")),
        ),
    ),
    Language(suffixes=(".pl", ".pm", ".t"), test_globs=("/t/",)),
    Language(
        suffixes=(".sh", ".bats"),
        test_globs=("*.bats", "test.sh"),
        check_tools=(CheckTool(("shellcheck",), (".shellcheckrc",)),),
    ),
    Language(suffixes=(".swift",), check_tools=(CheckTool(("swiftlint",), (".swiftlint.yml",)),)),
)
