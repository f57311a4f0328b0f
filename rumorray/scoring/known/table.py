"""Claims from a table of fact-checks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rumorray.corpus.findings import Findings
from rumorray.corpus.labels import DROP, tidy
from rumorray.corpus.readers import as_source
from rumorray.corpus.readers.convert import table_names
from rumorray.corpus.readers.source import Source
from rumorray.corpus.tables.cells import Headings
from rumorray.corpus.tables.formats import read_rows
from rumorray.corpus.tables.reader import blaming
from rumorray.corpus.tables.recipe import Recipe
from rumorray.corpus.tables.rows import Rows, plain
from rumorray.corpus.values import quoted, read_label
from rumorray.errors import UserError
from rumorray.scoring.known.claim import Claim, verdict_named
from rumorray.storage.places import Location

_BODIES = ("text", "content", "内容", "正文")
_NAMES = {
    "text": "claim statement claim_reviewed 传言 说法 title 标题 text content 内容 正文",
    "verdict": "verdict rating veracity result 结论 判定 label 标签 rumor_type",
    "denial": "denial explanation main_summary summary abstract analysis 辟谣 辟谣内容 body",
    "url": "url link source_url 链接",
}
# In a column such as `label` or `is_rumor`, "true" may mean either.
_PLAIN_VERDICTS = {
    plain(name) for name in ("verdict", "rating", "veracity", "result", "结论", "判定")
}


@dataclass
class ClaimTable:
    """`columns` maps a field to its column, and `rename` a value to a verdict or to "drop"."""

    columns: Mapping[str, str]
    rename: Mapping[str, str]
    verdict: str | None  # of rows that have none
    findings: Findings = field(default_factory=Findings)
    used: dict[str, str] = field(default_factory=dict)
    _unclear: dict[str, list[str]] = field(default_factory=dict)

    def read(self, path: Location, encoding: str | None) -> list[Claim]:
        if unknown := self.columns.keys() - _NAMES.keys():
            raise UserError(
                f"--map has no field {min(unknown)!r}. The fields are {', '.join(_NAMES)}."
            )
        source = as_source(Source(path, encoding=encoding))
        known = frozenset(map(plain, [*" ".join(_NAMES.values()).split(), *self.columns.values()]))
        by_position = any(name.isdecimal() for name in self.columns.values())
        headings, recipe = (
            Headings(known, known, frozenset(), by_position),
            Recipe(**source.settings()),
        )
        claims: list[Claim] = []
        with source.files() as (files, _):
            for name in table_names(files):
                with blaming(name):
                    for rows in read_rows(
                        name, files[name], recipe.encoding_of(name), headings, self.findings
                    ):
                        claims += self._claims(name, rows)
        self._refuse_unclear()
        return claims

    def _claims(self, file: str, rows: Rows) -> Iterator[Claim]:
        self.findings.reading.rows += len(rows)
        names = self._names(rows)
        self.used |= names
        values = [
            rows.values(names[key]).to_pylist() if key in names else [None] * len(rows)
            for key in _NAMES
        ]
        rename = tidy(self.rename)
        for line, text, given, denial, url in zip(rows.lines, *values, strict=True):
            value = read_label((given or "").strip())
            verdict = rename.get(value, value) or self.verdict or ""
            coded = verdict in ("true", "false") and value and value not in rename
            if verdict == DROP:
                self.findings.repairs["claims dropped by their verdict"] += 1
            elif value and (
                not verdict_named(verdict)
                or (coded and plain(names["verdict"]) not in _PLAIN_VERDICTS)
            ):
                self._unclear.setdefault(value, []).append(text or "")
            else:
                try:
                    yield Claim.of(text or "", verdict, denial, url)
                except UserError as error:
                    self.findings.reject(file, line, str(error))

    def _names(self, rows: Rows) -> dict[str, str]:
        names: dict[str, str] = {}
        for key, usual in _NAMES.items():
            wanted = [self.columns[key]] if key in self.columns else usual.split()
            free = (
                name for name in map(rows.find, filter(None, wanted)) if name not in names.values()
            )
            if found := next(filter(None, free), None):
                names[key] = found
            elif self.columns.get(key) or key == "text" or (key == "verdict" and not self.verdict):
                remedy = ", or give every claim's with --verdict false" * (key == "verdict")
                listed = ", ".join(map(quoted, rows.names))
                raise UserError(
                    f"no column holds the {key}. The columns are {listed}. "
                    f"Name it with --map {key}=COLUMN{remedy}."
                )
        titled = "text" not in self.columns and plain(names["text"]) in ("title", "标题")
        if titled and (other := next(filter(None, map(rows.find, _BODIES)), None)):
            raise UserError(
                f"either {names['text']!r} or {other!r} may hold the claim, and the other its "
                "denial. Name the claim's with --map text=COLUMN."
            )
        return names

    def _refuse_unclear(self) -> None:
        if counts := Counter({value: len(texts) for value, texts in self._unclear.items()}):
            lines = (
                f"\n  {value}: {count:,} claims, such as {quoted(self._unclear[value][0])}"
                for value, count in counts.most_common(12)
            )
            raise UserError(
                f"These verdicts are not guessed:{''.join(lines)}\nSay what each is with --label "
                "VALUE=false, VALUE=true, VALUE=undecided or VALUE=drop."
            )
