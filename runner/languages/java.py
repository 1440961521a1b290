"""Java, and the other languages that Maven and Gradle build."""

from runner.languages.language import Language, Manifest

JAVA = Language(
    suffixes=(".java", ".kt", ".scala"),
    manifests=(Manifest("pom.xml"), Manifest("build.gradle*")),
    dotted_suites=(".java", ".kt"),
)
