"""Ruby."""

from runner.languages.language import Language

RUBY = Language(
    suffixes=(".rb",),
    test_globs=("*_spec.rb", "*_test.rb", "spec_helper.rb"),
    test_settings=(".rspec",),
    dotted_suites=(".rb",),
)
