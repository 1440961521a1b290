"""Projects whose build tool also runs their tests: Maven, Gradle and CMake."""

import re

from runner.service.setup.project_files import ProjectFiles
from runner.service.setup.toolchains import REPORT, TESTS, Check, Command, Toolchain


def maven(files: ProjectFiles) -> Toolchain | None:
    if not (files.has("/pom.xml") and files.has("**/src/test/")):
        return None
    plain = f"{'./mvnw' if files.has('/mvnw') else 'mvn'} --batch-mode --fail-at-end test"
    # Maven would also run the class of a test whose source is gone.
    stale = "find . \\( -path '*/target/surefire-reports' -o -path '*/target/test-classes' \\)"
    command = _collecting(plain, stale, "*/target/surefire-reports/TEST-*.xml")
    check = Check(TESTS, command, "junit", without_report=plain)
    return Toolchain("java", (), (check,), outputs=("target/",))


def gradle(files: ProjectFiles) -> Toolchain | None:
    is_gradle = files.has("/build.gradle*", "/settings.gradle*") and not files.has("/pom.xml")
    if not (is_gradle and files.has("**/src/test/")):
        return None
    program = "./gradlew" if files.has("/gradlew") else "gradle"
    plain = f"{program} --no-daemon --console=plain --no-build-cache --continue test"
    command = _collecting(plain, "find . -path '*/build/test-results'", "*/build/test-results/*/TEST-*.xml")
    check = Check(TESTS, command, "junit", without_report=plain, can_leave_tests_out=False)
    return Toolchain("java", (), (check,), outputs=("build/",))


def _collecting(tests: str, find_stale: str, reports: str) -> Command:
    """Neither tool has an option that moves its reports, and each module has its own."""
    lines = [
        f"{find_stale} -prune -exec rm -r {{}} +",
        "status=0",
        f"{tests} || status=$?",
        f"mkdir {REPORT}",
        f"find . -path '{reports}' | tar -cf - -T - | tar -xf - -C {REPORT}",
        "exit $status",
    ]
    return Command("\n".join(lines), name=tests)


def cmake(files: ProjectFiles) -> Toolchain | None:
    if not re.search(r"(?i)\benable_testing *\(|\binclude *\( *CTest", files.text("CMakeLists.txt")):
        return None

    def commands(folder: str, options: str) -> str:
        ctest = f"ctest --test-dir {folder} --output-on-failure --no-tests=error {options}"
        return f"cmake -S . -B {folder}\ncmake --build {folder} --parallel 4\n{ctest.strip()}"

    # A build folder holds the path of its source, so each tree needs its own.
    command = Command(
        commands('"$FORMATION_SCRATCH/build$PWD"', f"--output-junit {REPORT}"), name="cmake and ctest"
    )
    check = Check(TESTS, command, "junit", without_report=commands("build", ""), can_leave_tests_out=False)
    return Toolchain("cmake", (), (check,))
