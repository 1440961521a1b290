"""Java, and the other languages that Maven and Gradle build."""

from runner.languages.language import CheckTool, Language, Manifest

JAVA = Language(
    suffixes=(".java", ".kt", ".scala"),
    manifests=(Manifest("pom.xml"), Manifest("build.gradle*")),
    check_tools=(
        CheckTool(
            ("mvn", "mvnw", "gradle", "gradlew"),
            ("checkstyle*.xml", "pmd*.xml", "spotbugs*.xml", "detekt*.yml", "detekt*.xml"),
        ),
    ),
    dotted_suites=(".java", ".kt"),
)
