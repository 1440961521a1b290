"""Ruby."""

from runner.languages.language import CheckTool, Language, ToolUse

RUBY = Language(
    suffixes=(".rb",),
    test_globs=("*_spec.rb", "*_test.rb", "spec_helper.rb"),
    test_settings=(".rspec",),
    check_tools=(
        CheckTool(("rubocop", "standardrb"), (".rubocop*.yml", ".standard*.yml")),
        CheckTool(("rspec", "rake"), (".simplecov",), use=ToolUse.COVERAGE),
        CheckTool(("rake",), ("Rakefile",), use=ToolUse.TASKS),
    ),
    dotted_suites=(".rb",),
)
