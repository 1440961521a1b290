"""The court's offices."""

from typing import NamedTuple


class Office(NamedTuple):
    id: str
    name: str
    chinese: str
    rank: str
    duty: str
    bureaus: tuple["Office", ...] = ()


def _ministry(name: str, chinese: str, duty: str, *bureaus: tuple[str, str, str]) -> Office:
    return Office(
        name,
        name.title(),
        chinese,
        "尚书 正三品",
        duty,
        tuple(Office(f"{name}/{own}", own.title(), word, "郎中 从五品上", job) for own, word, job in bureaus),
    )


MINISTRIES = {
    ministry.id: ministry
    for ministry in (
        _ministry(
            "personnel",
            "吏部",
            "division of work, acceptance",
            ("appointments", "吏部司", "assignment"),
            ("titles", "司封", "ownership"),
            ("honours", "司勋", "contribution records"),
            ("evaluations", "考功", "acceptance criteria"),
        ),
        _ministry(
            "revenue",
            "户部",
            "cost, time, dependencies",
            ("census", "户部司", "inventory"),
            ("budget", "度支", "estimates"),
            ("coinage", "金部", "metering"),
            ("granaries", "仓部", "dependencies and storage"),
        ),
        _ministry(
            "rites",
            "礼部",
            "docs, interfaces, compatibility",
            ("ceremonies", "礼部司", "docs and style"),
            ("sacrifices", "祠部", "changelogs"),
            ("provisions", "膳部", "examples"),
            ("reception", "主客", "API compatibility"),
        ),
        _ministry(
            "war",
            "兵部",
            "build, run, test, repair",
            ("officers", "兵部司", "tests and fixes"),
            ("maps", "职方", "diagnosis"),
            ("transport", "驾部", "CI"),
            ("armoury", "库部", "toolchains"),
        ),
        _ministry(
            "justice",
            "刑部",
            "security, edge cases, evidence",
            ("law", "刑部司", "correctness"),
            ("convicts", "都官", "counterexamples"),
            ("audit", "比部", "evidence"),
            ("gates", "司门", "input boundaries"),
        ),
        _ministry(
            "works",
            "工部",
            "implementation, restructuring",
            ("construction", "工部司", "implementation"),
            ("farms", "屯田", "batch changes"),
            ("forestry", "虞部", "refactoring"),
            ("waterways", "水部", "data flow"),
        ),
    )
}

DEPARTMENTS = {
    office.id: office
    for office in (
        Office("triage", "Crown Prince", "太子", "皇太子 储君", "tells a task from small talk"),
        Office("secretariat", "Secretariat", "中书省", "中书令 正三品", "drafts the orders"),
        Office("chancellery", "Chancellery", "门下省", "侍中 正三品", "reviews the orders, and may veto"),
        Office("state-affairs", "State Affairs", "尚书省", "尚书令 正二品", "dispatches, and sums up"),
        Office("censorate", "Censorate", "御史台", "御史大夫 从三品", "checks the reports against the facts"),
    )
}

# The treasury is code: no agent plays it, so it is not among OFFICES.
TREASURY = Office(
    "treasury", "Palace Treasury", "内侍监", "内侍监 从三品", "counts tokens against the budget"
)

OFFICES = DEPARTMENTS | {
    office.id: office for ministry in MINISTRIES.values() for office in (ministry, *ministry.bureaus)
}

_BY_CHINESE_NAME = {office.chinese: office.id for office in OFFICES.values()}


def office_id(name: str) -> str:
    """The id for an office's Chinese name; any other text as it is."""
    return _BY_CHINESE_NAME.get(name, name)


def ministry_of(office: str | None) -> str | None:
    name = (office or "").partition("/")[0]
    return name if name in MINISTRIES else None
