"""Print the shipped table of prices. `release/prices` installs the sources and runs this.

Every figure comes from one of three public tables. A model takes its price from the first that
lists it at its own vendor: genai-prices, then model-prices (the history of models.dev), then
LiteLLM. A model that only a router sells takes OpenRouter's price, from genai-prices.
"""

import json
import re
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime
from importlib import import_module
from importlib.metadata import distribution
from typing import Any

Rates = dict[str, Any]
# Each entry holds from its time until the next. The first has no time.
Timeline = list[tuple[str, Rates]]

# Each vendor's name in genai-prices, model-prices and LiteLLM.
VENDORS = [
    ("anthropic", "anthropic", "anthropic"),
    ("openai", "openai", "openai"),
    ("google", "google", "gemini"),
    ("x-ai", "xai", "xai"),
    ("deepseek", "deepseek", "deepseek"),
    ("zai", "zai", "zai"),
    ("moonshotai", "moonshotai", "moonshot"),
    ("minimax", "minimax", "minimax"),
    ("mistral", "mistral", "mistral"),
    ("meta", "meta", ""),
    ("", "alibaba", "dashscope"),
    ("cursor", "cursor", ""),
    *[("", name, "") for name in ("xiaomi", "stepfun-ai", "cognition", "poolside", "inception")],
    *[("", name, "") for name in ("byteplus", "longcat", "arcee", "cohere", "tencent-tokenhub")],
]
# These also resell other vendors' models. Only the names that start so are their own.
OWN_NAMES = {
    "google": ("gemini", "gemma"),
    "alibaba": ("qwen", "qwq", "qvq"),
    "cursor": ("composer",),
}
NOT_FOR_AGENTS = re.compile(
    r"embed|tts|image|audio|realtime|transcribe|whisper|moderation|voice|ocr|-live|lyria|banana|:"
)
# A name such as `router` or `adaptive` could be anybody's.
DISTINCT = re.compile(r"\d|^(claude|gpt|codex|gemini|grok|deepseek|qw|[a-z]+stral|muse|swe)")
DATE = re.compile(r"-(20\d{6}|20\d\d-\d\d-\d\d)$")
# Only LiteLLM has kept Sonnet 4's long-prompt tier, and only under its name at Bedrock.
TIERS_FROM_LITELLM = {"claude-sonnet-4-0": "anthropic.claude-sonnet-4-20250514-v1:0"}
# genai-prices lacks the price that these had before a documented cut.
FIRST_PRICE_FROM_HISTORY = {"gemini-3.6-flash": "google"}

LICENCES = [
    ("genai-prices", "LICENSE"),
    ("model-prices", "LICENSE"),
    ("model-prices", "data/LICENSE.models.dev"),
    ("litellm", "LICENSE"),
]


def packaged_json(package: str, path: str) -> Any:
    return json.loads(distribution(package).locate_file(path).read_text())


GENAI = {provider.id: provider for provider in import_module("genai_prices.data").providers}
HISTORY = packaged_json("model-prices", "model_prices/snapshot.json")
LITELLM = packaged_json("litellm", "litellm/model_prices_and_context_window_backup.json")


def number(value: Any) -> float:
    rounded = round(float(value), 6)
    return int(rounded) if rounded.is_integer() else rounded


def genai_rates(prices: Any) -> Rates:
    """Empty unless both input and output have a price."""
    kinds = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
    listed = {kind: vars(prices).get(f"{kind}_mtok") for kind in kinds}
    listed = {kind: price for kind, price in listed.items() if price is not None}
    if "input" not in listed or "output" not in listed:
        return {}

    def above(size: int) -> Rates:
        rates = {}
        for kind, price in listed.items():
            reached = [tier.price for tier in getattr(price, "tiers", []) if tier.start <= size]
            rates[kind] = number(reached[-1] if reached else getattr(price, "base", price))
        if (long_write := rates.pop("cache_write_1h", None)) and rates["input"]:
            rates["cache_write_long_multiple"] = number(long_write / rates["input"])
        return rates

    sizes = {tier.start for price in listed.values() for tier in getattr(price, "tiers", [])}
    tiers = [{"above": size, **above(size)} for size in sorted(sizes)]
    return above(0) | ({"tiers": tiers} if tiers else {})


def genai_timeline(conditional: list[Any]) -> Timeline:
    """Empty if a price depends on the hour, which model-prices describes more fully."""
    if any(hasattr(entry.constraint, "start_time") for entry in conditional):
        return []
    starts = [
        f"{entry.constraint.start_date}T00:00:00Z" if entry.constraint else ""
        for entry in conditional
    ]
    timeline = zip(starts, (genai_rates(entry.prices) for entry in conditional), strict=True)
    return sorted((entry for entry in timeline if entry[1]), key=lambda entry: entry[0])


def genai_model(model: Any) -> dict[str, Any]:
    conditional = model.prices
    if not isinstance(conditional, list):
        conditional = [import_module("genai_prices.types").ConditionalPrice(prices=model.prices)]

    def variant(*names: str) -> Timeline:
        variants = model.price_variants or []
        by_name = ([v for v in variants if list(v.when.values()) == [name]] for name in names)
        return genai_timeline(next(filter(None, by_name), []))

    search = vars(conditional[-1].prices).get("web_searches_kcount")
    return {
        "standard": genai_timeline(conditional),
        "fast": variant("fast", "priority"),
        "flex": variant("flex", "batch"),
        "web_search": search and number(search),
    }


def history_timeline(entries: list[Any]) -> Timeline:
    """models.dev often lists a price and completes it later. The first draft is dropped."""
    timeline: Timeline = []
    for entry in filter(lambda entry: entry["rates"], entries):
        listed, start = entry["rates"], entry["start"] or ""
        rates = history_rates(listed)
        if timeline and listed["valid_from_basis"] != "documented":
            before = (timeline[-1][1]["input"], timeline[-1][1]["output"])
            if before in [(rates["input"], rates["output"]), (0, 0)]:
                start = timeline.pop()[0]
        timeline.append((start, rates))
    return timeline


def history_rates(listed: dict[str, Any]) -> Rates:
    kinds = ("above", "input", "output", "cache_read", "cache_write")
    rates: Rates = {kind: number(listed[kind]) for kind in kinds if listed.get(kind) is not None}
    if "cache_write" in rates and "cache_write_1h_multiple" in listed:
        rates["cache_write_long_multiple"] = number(listed["cache_write_1h_multiple"])
    if listed.get("tiers"):
        rates["tiers"] = [history_rates(tier) for tier in listed["tiers"]]
    return rates


def history_model(vendor: str, name: str, modes: dict[str, Any]) -> dict[str, Any]:
    standard = history_timeline(modes["standard"])
    for schedule in HISTORY["schedules"]["schedule"]:
        if schedule["provider"] == vendor and (hours := hours_of(schedule, name)):
            standard = with_hours(standard, hours, schedule)
    return {
        "standard": standard,
        "fast": history_timeline(modes.get("fast", [])),
        "flex": history_timeline(modes.get("flex") or modes.get("batch", [])),
    }


def hours_of(schedule: dict[str, Any], name: str) -> dict[str, Any] | None:
    if "peak_multiplier" not in schedule:
        multiple = schedule["off_peak_multiplier"].get(name)
        return {"utc": schedule["off_peak_hours_utc"], "multiple": multiple} if multiple else None
    holidays = HISTORY["schedules"]["holidays"][schedule["holidays"]]["dates"]
    return {
        "utc": schedule["peak_hours_utc"],
        "multiple": number(schedule["peak_multiplier"]),
        "weekdays_only": schedule["weekdays_only"],
        "except": [day for day in holidays if day >= schedule["valid_from"][:10]],
    }


def with_hours(timeline: Timeline, hours: dict[str, Any], schedule: dict[str, Any]) -> Timeline:
    first, last = schedule["valid_from"], schedule.get("valid_until")
    result = []
    for start in sorted({start for start, _ in timeline} | {first, last or first}):
        rates = [rates for since, rates in timeline if since <= start][-1]
        applies = first <= start and (last is None or start < last)
        result.append((start, rates | {"hours": hours} if applies else rates))
    return result


def litellm_rates(listed: dict[str, Any], suffix: str = "") -> Rates:
    keys = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cache_read": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }

    def rates(ending: str) -> Rates:
        found = {kind: listed.get(key + ending) for kind, key in keys.items()}
        found = {kind: number(usd * 1e6) for kind, usd in found.items() if usd is not None}
        return found if found.get("input") and found.get("output") else {}

    sizes = (128, 200, 256, 272, 512)
    by_size = {size * 1000: rates(f"_above_{size}k_tokens{suffix}") for size in sizes}
    tiers = [{"above": size, **tier} for size, tier in by_size.items() if tier]
    base = rates(suffix)
    if base and (long_write := listed.get(f"cache_creation_input_token_cost_above_1hr{suffix}")):
        base["cache_write_long_multiple"] = number(long_write * 1e6 / base["input"])
    return base | ({"tiers": tiers} if base and tiers else {})


def litellm_model(listed: dict[str, Any]) -> dict[str, Any]:
    modes = {"standard": "", "fast": "_priority", "flex": "_flex"}
    found = {mode: litellm_rates(listed, suffix) for mode, suffix in modes.items()}
    search = listed.get("search_context_cost_per_query", {}).get("search_context_size_medium")
    timelines = {mode: [("", rates)] if rates else [] for mode, rates in found.items()}
    return timelines | {"web_search": search and number(search * 1000)}


def candidates() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each model as each table lists it, the most trusted first."""
    for in_genai, vendor, in_litellm in VENDORS:
        listed = [(m.id, genai_model(m)) for m in (GENAI[in_genai].models if in_genai else [])]
        for name, modes in HISTORY["prices"][vendor].items():
            listed.append((name, history_model(vendor, name, modes)))
        for name, entry in LITELLM.items():
            is_text = entry.get("mode") in ("chat", "responses")
            if is_text and entry.get("litellm_provider") == in_litellm:
                listed.append((name, litellm_model(entry)))
        for name, model in listed:
            name = name.lower().rpartition("/")[2]
            if name.startswith(OWN_NAMES.get(vendor, "")):
                yield name, model
    for model in GENAI["openrouter"].models:
        # A fast variant is priced as a mode of its model, and `latest` names no one version.
        if "/" in model.id and not model.id.endswith(("-fast", "latest")):
            yield model.id.lower().rpartition("/")[2], genai_model(model) | {"resold": True}


def identity(name: str) -> str:
    """What Longhouse takes for one name."""
    name = re.sub(r"\.|(?<=\d)p(?=\d)", "-", name)
    name = re.sub(r"^claude-(\d(?:-\d)?)-([a-z]+)", r"claude-\2-\1", name)
    return re.sub(r"^(claude-[a-z]+-\d)-0$", r"\1", name)


def current(model: dict[str, Any]) -> tuple[float, float]:
    rates = model["standard"][-1][1]
    return rates["input"], rates["output"]


def complete(model: dict[str, Any], other: dict[str, Any]) -> None:
    """Adds what a less trusted table knows and this one does not."""
    model["web_search"] = model.get("web_search") or other.get("web_search")
    for mode in ("fast", "flex"):
        ours, theirs = model[mode], other[mode]
        if not ours:
            model[mode] = theirs
        elif first := ours[0][0]:
            # genai-prices dates a tier's price from the day on which it was checked.
            earlier = [entry for entry in theirs if entry[0] < first]
            while earlier and earlier[-1][1]["input"] == ours[0][1]["input"]:
                first = earlier.pop()[0]
            model[mode] = [*earlier, (first, ours[0][1]), *ours[1:]] if theirs else ours


def listing(timeline: Timeline) -> Rates:
    """The last price, with those before it. The first holds for all time before it, too."""
    changes = [timeline[0]]
    for start, rates in timeline[1:]:
        if rates != changes[-1][1]:
            changes.append((start, rates))
    ends = [start for start, _ in changes[1:]]
    earlier = [{"until": end, **rates} for end, (_, rates) in zip(ends, changes, strict=False)]
    return changes[-1][1] | ({"earlier": earlier} if earlier else {})


def models() -> dict[str, Rates]:
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for name, model in candidates():
        if not model["standard"] or NOT_FOR_AGENTS.search(name) or not DISTINCT.search(name):
            continue
        if known := found.get(identity(name)):
            if not model.get("resold"):
                complete(known[1], model)
        elif not model.get("resold") or all(current(model)):
            found[identity(name)] = (name, model)
    for name, listed in TIERS_FROM_LITELLM.items():
        tiers = litellm_rates(LITELLM[listed])["tiers"]
        for _, rates in found[identity(name)][1]["standard"]:
            rates["tiers"] = tiers
    for name, vendor in FIRST_PRICE_FROM_HISTORY.items():
        first, (cut, _), *_ = history_timeline(HISTORY["prices"][vendor][name]["standard"])
        standard = found[identity(name)][1]["standard"]
        standard[:1] = [first, (cut, standard[0][1])]

    # A vendor's pointer to the only release of a version also goes by the version's bare name.
    for name, model in list(found.values()):
        if bare := re.fullmatch(r"(claude-.*\d.*)-latest|(gemini-\d.*)-preview", name):
            found.setdefault(identity(bare[1] or bare[2]), (bare[1] or bare[2], model))

    table = {}
    for name, model in found.values():
        undated = found.get(identity(DATE.sub("", name))) if DATE.search(name) else None
        if undated and (model.get("resold") or current(undated[1]) == current(model)):
            continue
        modes = {mode: listing(model[mode]) for mode in ("fast", "flex") if model[mode]}
        search = {"web_search": model["web_search"]} if model.get("web_search") else {}
        table[name] = listing(model["standard"]) | search | modes
    return dict(sorted(table.items()))


def notice() -> str:
    """The sources are all under the MIT licence, so its terms are given once."""
    holders, terms = [], set()
    for package, path in LICENCES:
        text = " ".join((distribution(package).read_text(f"licenses/{path}") or "").split())
        parts = re.search(r"(Copyright .*?) (Permission is hereby .* IN THE SOFTWARE\.)", text)
        if not parts:
            sys.exit(f"{package} is no longer under the MIT licence; read its {path}")
        holders.append(f"{parts[1]}.")
        terms.add(parts[2])
    return " ".join(["MIT License.", *holders, *sorted(terms)])


def main() -> None:
    as_of = date.fromisoformat(sys.argv[1]) if sys.argv[1:] else datetime.now(UTC).date()
    genai, history, litellm = (
        distribution(name).version for name in ("genai-prices", "model-prices", "litellm")
    )
    source = f"genai-prices {genai}, models.dev (through model-prices {history}), LiteLLM {litellm}"
    head = {"as_of": str(as_of), "source": source, "notice": notice()}
    lines = [
        f"{json.dumps(name)}:{json.dumps(price, separators=(',', ':'))}"
        for name, price in models().items()
    ]
    print(json.dumps(head, indent=2).removesuffix("\n}") + ',\n  "models": {')
    print(",\n".join(lines) + "\n}}")


if __name__ == "__main__":
    main()
