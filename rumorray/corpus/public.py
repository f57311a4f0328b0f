"""The public corpora: where each is published, on what terms, and how its content is known."""

from dataclasses import dataclass

from rumorray.corpus.readers.files import Files, load_json
from rumorray.corpus.tables.recipe import matches
from rumorray.errors import UserError
from rumorray.storage.digests import digest, file_digest


@dataclass(frozen=True)
class Public:
    about: str
    terms: str
    url: str  # pinned to a commit, or to a file that its host never changes
    archive: str  # a name for the download, which tells how it is packed
    files: tuple[str, ...]  # globs for the data among whatever else the archive holds
    checksum: str
    # If given, the checksum is of these keys in the JSON files that fit the first glob.
    keys: tuple[str, ...] = ()

    def data_among(self, files: Files) -> Files:
        return {
            name: path
            for name, path in files.items()
            if any(matches(name, pattern) for pattern in self.files)
        }

    def checksum_of(self, files: Files) -> str:
        """A hash of the data's content, since a host may pack one commit in different ways."""
        if self.keys:
            posts = (load_json(files[name], dict) for name in files if matches(name, self.files[0]))
            return digest(
                *sorted(digest(*(str(post.get(key)) for key in self.keys)) for post in posts)
            )
        # The last two parts of a path hold what its folders say: a label, a thread or a part.
        marks = (("/".join(name.split("/")[-2:]), file_digest(files[name])) for name in files)
        return digest(*sorted(digest(*mark) for mark in marks))


PUBLIC = {
    "ced": Public(
        "CED: 3,387 Weibo cascades (Song, Tu, Yang, Liu and Sun 2018)",
        "No licence is stated. Its makers ask to be cited.",
        "https://github.com/thunlp/Chinese_Rumor_Dataset/archive/"
        "c1178d8cfd4c245c296889a51fc252b17c9037c5.tar.gz",
        "ced.tar.gz",
        ("original-microblog/*.json", "*rumor-repost/*.json"),
        "4a754b7e1c01e70da0aa97731f0bfaf7",
    ),
    "checked": Public(
        "CHECKED: 2,104 Weibo cascades on COVID-19 (Yang, Zhou and Zafarani 2021)",
        "For academic research only.",
        "https://github.com/cyang03/CHECKED/archive/ff3055c.tar.gz",
        "checked.tar.gz",
        ("dataset/real_news/*.json", "dataset/fake_news/*.json"),
        "723d966a51697c43492848010c25b2ad",
        keys=("id", "label", "date", "text"),
    ),
    "constraint": Public(
        "Constraint: 10,700 English posts on COVID-19 (Patwa et al. 2021)",
        "From a shared-task participant's repository, under the MIT licence. Cite its makers.",
        "https://github.com/diptamath/covid_fake_news/archive/"
        "27ea596ae17f7f4b5733aeb69185227086f22fc9.tar.gz",
        "constraint.tar.gz",
        (
            "data/Constraint_Train.csv",
            "data/Constraint_Val.csv",
            "data/english_test_with_labels.csv",
        ),
        "3ef9b49539771dd9bafa48b63bf7d1ae",
    ),
    "pheme": Public(
        "PHEME: 5,802 Twitter threads on five events (Zubiaga, Liakata and Procter 2016)",
        "The annotations are CC-BY. Twitter keeps its rights in the tweets.",
        "https://ndownloader.figshare.com/files/6453753",
        "pheme.tar.bz2",
        ("source-tweet/*.json", "reactions/*.json"),
        "7aa2a7b0f0f3c04fdc21f232a6deec04",
    ),
    "rumoureval": Public(
        "RumourEval 2019: 446 Twitter and Reddit threads (Gorrell et al. 2019)",
        "CC-BY 4.0, and Twitter's terms. Its makers must be cited.",
        "https://ndownloader.figshare.com/files/16188500",
        "rumoureval.tar.bz2",
        ("*-key.json", "structure.json", "source-tweet/*.json", "replies/*.json"),
        "e72bdf57fc7ce0bf2f79e7cb1f31f887",
    ),
    **{
        f"twitter{year}": Public(
            f"Twitter{year}: {trees} trees without replies' text (Ma, Gao and Wong 2017)",
            "No licence is stated. Its makers ask to be cited.",
            "https://www.dropbox.com/s/7ewzdrbelpmrnxu/rumdetect2017.zip?dl=1",
            "twitter.zip",
            (f"twitter{year}/*.txt",),
            checksum,
        )
        for year, trees, checksum in (
            (15, "1,490", "bda141afa9e048f6b6e7dd47724a5fae"),
            (16, "818", "ed9706e70cf78df413adf261fd228097"),
        )
    },
}


def find_public(name: str) -> Public:
    if name == "weibo21":
        raise UserError(
            "Weibo21 is published as pickles, which rumorray never opens. Get it from "
            "github.com/kennqiang/MDFEND-Weibo21 (research only), and save its three tables as "
            "train.jsonl, val.jsonl and test.jsonl. Its label 1 is the rumor."
        )
    if name not in PUBLIC:
        raise UserError(f"There is no public corpus {name!r}. There are {', '.join(PUBLIC)}.")
    return PUBLIC[name]
