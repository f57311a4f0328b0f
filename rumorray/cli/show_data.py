"""What the `data` commands print."""

from rumorray.cli.display import Result, corpus_name, say, show_faults, show_json, table

_MOST_VALUES, _MOST_REJECTIONS = 12, 10


def corpus(info: Result) -> None:
    from rumorray.corpus.findings import Rejection

    say(f"{corpus_name(info)}, checksum {info['checksum']}")
    rows = [(name, info[name]) for name in ("cascades", "reposts", "unlabelled")]
    for group, title in (("labels", "labelled"), ("splits", "given as"), ("events", "of event")):
        counts = list(info[group].items())
        rows += [(f"{title} {value}", count) for value, count in counts[:_MOST_VALUES]]
        rows += [(f"more {group}", len(counts) - _MOST_VALUES)] * (len(counts) > _MOST_VALUES)
    table(None, ((name, f"{count:,}") for name, count in rows))
    if info["rows"]:
        say(f"\n{info['rows']:,} rows read: {info['kept']:,} kept, {info['rejected']:,} rejected.")
    show_faults(info | {"rejected": 0})
    for rejection in info["rejections"][:_MOST_REJECTIONS]:
        say(f"Rejected {Rejection(**rejection)}")
    if info["rejects_file"]:
        say(f"{info['rejects_file']} lists every rejected row.")


def imported(info: Result) -> None:
    corpus(info)
    say(f"\nThe corpus is in {info['corpus']}")


def preview(info: Result) -> None:
    import yaml

    if info["recipe"]:
        say("# The mapping. Save it, change it, and pass it as --recipe.")
        say(
            yaml.safe_dump(
                info["recipe"], sort_keys=False, allow_unicode=True, default_flow_style=None
            )
        )
    for record in info["sample"]:
        show_json(record, indent=None)
    say()
    corpus(info)


def exported(result: Result) -> None:
    show_faults(result)
    say(f"{result['cascades']:,} cascades are in {result['file']}")


def public(corpora: list[Result]) -> None:
    for one in corpora:
        say(f"{one['name']}\n  {one['about']}\n  {one['terms']}\n  {one['url']}")


def audit(result: Result) -> None:
    counts = ", ".join(f"{count:,} of {name!r}" for name, count in result["classes"].items())
    say(f"{corpus_name(result['corpus'])}: {counts}.\n")
    checks = sorted(result["checks"], key=lambda check: not check["found"])
    table(
        None, (("FOUND" if one["found"] else "ok", one["check"], one["message"]) for one in checks)
    )
    say(f"\nFindings: {len(result['findings']) or 'none'}. A balanced accuracy of 0.50 is chance.")
