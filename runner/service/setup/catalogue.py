"""What ships with the runner: the edict templates, and the court's roster."""

from functools import cache

from runner.document.parse import parse
from runner.document.sources import read_builtin
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.roster import MINISTRIES, Office
from runner.model.text import suggestion

TEMPLATE_NAMES = {
    "health-check": "全面体检",
    "code-review": "代码审查",
    "feature": "功能落地",
    "troubleshoot": "疑难排障",
    "refactor": "结构改造",
    "performance": "性能优化",
    "docs": "文档补齐",
    "research": "并行调研",
    "release": "发布准备",
}


@cache
def template(name: str) -> Json:
    name = next((english for english, chinese in TEMPLATE_NAMES.items() if name == chinese), name)
    if name not in TEMPLATE_NAMES:
        raise Refused(f"there is no template '{name}'. {suggestion(name, TEMPLATE_NAMES)}")
    source = read_builtin(name)
    data = parse(source.name, source.text, []).plain()
    required = [f" --input {key}='…'" for key, about in data["inputs"].items() if "default" not in about]
    return {
        "name": name,
        "chinese": TEMPLATE_NAMES[name],
        **{key: data[key] for key in ("title", "description", "inputs", "ministries", "tokenBudget")},
        "readOnly": data.get("writes") == []
        and not any("writes" in each for each in data.get("offices", {}).values()),
        "command": f"runner apply builtin:{name} --agent claude{''.join(required)}",
        "source": source.text,
    }


def templates() -> list[Json]:
    return list(map(template, TEMPLATE_NAMES))


def ministries() -> list[Json]:
    def described(office: Office) -> Json:
        return office._asdict() | {"bureaus": list(map(described, office.bureaus))}

    return list(map(described, MINISTRIES.values()))
