"""Signs that a project's tests need a database or another server."""

import re

from runner.service.setup.project_files import ProjectFiles

# For each: its name in a CI workflow, and its usual port.
_SERVICES = {
    "Redis": ("redis|valkey", 6379),
    "PostgreSQL": ("postgres|postgis", 5432),
    "MySQL": ("mysql|mariadb", 3306),
    "MongoDB": ("mongo", 27017),
    "RabbitMQ": ("rabbitmq", 5672),
    "Memcached": ("memcached", 11211),
    "Elasticsearch": ("elasticsearch", 9200),
}


def started_by_ci(files: ProjectFiles) -> list[str]:
    text = "\n".join(map(files.text, files.matching("/.github/workflows/", "/.gitlab-ci.yml")))
    start = r"(?m)^[ -]*(?:image:|uses:|-) *[\"']?(?:[\w.-]+/)*(?:setup-)?"
    return [
        name for name, (words, _) in _SERVICES.items() if re.search(rf"{start}(?:{words})[\w-]*[:@]", text)
    ]


def refused_in(output: str) -> list[str]:
    """Those to which the output of the tests shows a failed connection."""
    lines = "\n".join(line for line in output.splitlines() if re.search(r"(?i)refused|can't connect", line))
    return [name for name, (_, port) in _SERVICES.items() if re.search(rf"\b{port}\b", lines)]
