"""The benchmark sets, one record each: the two papers' own, and the wider benchmark."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mil.datasets import _parsers
from mil.datasets._dataset import Dataset
from mil.datasets._files import File


@dataclass(frozen=True)
class Benchmark:
    """A data set, where it comes from, and how the book evaluates on it.

    Sets with one `source` share their raw material, so they are not independent evidence.
    `licence` is what is known of it. `folds` is the number of cross-validation folds, and 1 is a
    half-and-half split. `test_files` hold further bags that the set's makers kept apart.
    `stored_as` is the set's name in the keys of stored results, where that is not its own.
    """

    title: str
    source: str
    credit: str
    licence: str
    files: tuple[File, ...]
    parse: Callable[[Sequence[Path]], Dataset]
    folds: int = 10
    repeats: int = 10
    regression: bool = False
    shuffle_instances: bool = False
    test_files: tuple[File, ...] = ()
    stored_as: str | None = None

    @property
    def bundled(self) -> bool:
        """Whether the set ships with the package."""
        return self.files[0].address is None

    @property
    def checksum(self) -> str:
        """A fingerprint of the set's files, known without having them."""
        known = "".join(file.sha256 for file in self.files + self.test_files)
        return hashlib.sha256(known.encode()).hexdigest()[:16]

    def find(self) -> list[Path]:
        """Where the files are; an error if one is missing or damaged."""
        return [file.find() for file in self.files]

    def prepared(self) -> Dataset:
        """The set as the experiments use it."""
        data = self.parse(self.find())
        if not self.shuffle_instances:
            return data
        rng = np.random.default_rng(0)
        return replace(data, bags=[rng.permutation(bag) for bag in data.bags])


COREL_CATEGORIES = (
    "Africa", "Beach", "Buildings", "Buses", "Dinosaurs",
    "Elephants", "Flowers", "Horses", "Mountains", "Food",
    "Dogs", "Lizards", "Fashion", "Sunsets", "Cars",
    "Waterfalls", "Antiques", "Battleships", "Skiing", "Deserts",
)  # fmt: skip

# In the order of their numbers in the files, which start at 1.
_SPECIES = {
    "brcr": "Brown Creeper",
    "wiwr": "Winter Wren",
    "psfl": "Pacific-slope Flycatcher",
    "rbnu": "Red-breasted Nuthatch",
    "deju": "Dark-eyed Junco",
    "osfl": "Olive-sided Flycatcher",
    "heth": "Hermit Thrush",
    "cbch": "Chestnut-backed Chickadee",
    "vath": "Varied Thrush",
    "hewa": "Hermit Warbler",
    "swth": "Swainson's Thrush",
    "hafl": "Hammond's Flycatcher",
    "weta": "Western Tanager",
}

_HOST = "https://raw.githubusercontent.com/"
_MI_PROBLEMS = _HOST + "pevnak/MIProblems/11621590cc4ad6090daa607b699bf18fa0ee310b/"
_PYLEMMINGS = _HOST + "foxtrotmike/pylemmings/3d9a5237ae186296b7f7ad788be876221472f2c9/"
_SURVEY = _HOST + "macarbonneau/MILSurvey/c612d614d945f9f442d7454e288b34369e294e58/Datasets/"
_MIL_PACKAGE = (
    _HOST + "rosasalberto/mil/a2c6414122da38dbfeea94d5a660e7306e2408aa/mil/data/datasets/csv/"
)

_NOT_STATED = "Our copy's repository states none."
_PACKAGERS = "None is stated for the data. The MIT licence of our copy's package is its packager's."
_UCI = "The UCI repository says that it gives data sets under CC BY 4.0."

_DIETTERICH = "Dietterich, Lathrop and Lozano-Pérez (1997); Chapman and Jain; the UCI repository"
_ANDREWS = "Andrews, Tsochantaridis and Hofmann (2003)"
_SRINIVASAN = "Srinivasan, Muggleton and King"
_ZHOU = "Zhou, Sun and Li (2009)"

# The protocol of the sets that neither paper uses.
_ONE_RUN: dict[str, Any] = {"folds": 5, "repeats": 1}


def _one_file(name: str, sha256: str, address: str | None = None) -> tuple[File, ...]:
    return (File(name, sha256, address),)


def _three_files(folder: str, **sha256: str) -> tuple[File, ...]:
    parts = ("data", "bagids", "labels")
    return tuple(File(f"{folder}/{part}.csv", sha256[part], _MI_PROBLEMS) for part in parts)


def _corel(title: str, parse: Callable[[Sequence[Path]], Dataset]) -> Benchmark:
    files = _one_file(
        "corel.npz", "7fc589d0f0afd4d6044855863276557cbbadf254fa8c73afe6cb7c3a691bdf5c"
    )
    credit = "Chen and Wang (2004)"
    return Benchmark(title, "COREL", credit, _PACKAGERS, files, parse, folds=1, repeats=5)


def _categories(paths: Sequence[Path], numbers: list[int]) -> Dataset:
    data = _parsers.bundled(paths)
    assert data.y is not None
    kept = np.flatnonzero(np.isin(data.y, numbers))
    y = data.y[kept] if len(numbers) > 2 else (data.y[kept] == numbers[0]).astype(int)
    return Dataset([data.bags[i] for i in kept], y, data.bag_ids[kept])


def corel_subset(names: Sequence[str]) -> Benchmark:
    """The photographs of some categories. Of two, the first is the positive class."""
    numbers = [COREL_CATEGORIES.index(name) for name in names]
    parse = partial(_categories, numbers=numbers)
    if len(names) == 2:
        return _corel(" against ".join(names), parse)
    title = ", ".join(names) if len(names) < 5 else f"{len(names)} COREL categories"
    # The names in full would make too long a path for Windows.
    return replace(_corel(title, parse), stored_as=f"corel-{sum(2**n for n in numbers):05x}")


def _lennard_jones(title: str, train: str, test: str) -> Benchmark:
    return Benchmark(
        title, "LJ", "Amar, Dooly, Goldman and Zhang (2001)", _NOT_STATED,
        _one_file(title, train, _PYLEMMINGS),
        _parsers.lennard_jones,
        regression=True,
        shuffle_instances=True,  # as distributed, the first instance gives the label away
        test_files=_one_file(f"{title}.test", test, _PYLEMMINGS),
    )  # fmt: skip


def _bird(title: str, species: int) -> Benchmark:
    sha256 = {
        "features": "6cd7374a9bd76468b099a3a5e3891e8461ad84a4dfea2c744c0089b73c16d193",
        "bag_labels": "7094a78e759ec5d5565da5d51bab6a495fd528bc123b99e787eefeb276c31ac2",
        "instance_labels": "89203119824f4fd0480b8bc705ef1941c7088fb8bceac74bd9b3e39c88cbe0b6",
    }
    return Benchmark(
        title, "Birds", "Briggs, Fern and Raich (2012)", _NOT_STATED,
        tuple(File(f"Birds/hja_birdsong_{part}.txt", sha256[part], _SURVEY) for part in sha256),
        partial(_parsers.birds, species=species), **_ONE_RUN,
    )  # fmt: skip


BENCHMARKS: dict[str, Benchmark] = {
    "musk1": Benchmark(
        "MUSK1", "MUSK", _DIETTERICH, _UCI,
        _one_file(
            "musk1.npz",
            "fee4d7e018d7ebe64ceeb29ae066939d563453a0a40b4f357c4d2f5a3301b6d7",
        ),
        _parsers.bundled,
    ),
    "musk2": Benchmark(
        "MUSK2", "MUSK", _DIETTERICH, _UCI,
        _one_file(
            "musk2.npz",
            "5532a33afbe34ca401d1837e5d129baab17e6e6efbfdd76477303396c96af352",
        ),
        _parsers.bundled,
    ),
    "elephant": Benchmark(
        "Elephant", "Animals", _ANDREWS, _PACKAGERS,
        _one_file(
            "elephant.npz",
            "dc03ab8bafa5672e7f854f55fc0890fcdcae42d74f2156543b675806cb160e91",
        ),
        _parsers.bundled,
    ),
    "fox": Benchmark(
        "Fox", "Animals", _ANDREWS, _NOT_STATED,
        _three_files(
            "Fox",
            data="c1003c683d4fad6b03b39652c6d7c1a73410dfe656a864371231b3726fb6339b",
            bagids="366d5055be33ac7e2f83374975beae207f11e5194e4afe2948a486c3600b2369",
            labels="06f3e2c676f56de8a6a94be908c3de4bbe9679f96aa70db8e0c195a671a9c55b",
        ),
        _parsers.three_files,
    ),
    "tiger": Benchmark(
        "Tiger", "Animals", _ANDREWS, _NOT_STATED,
        _three_files(
            "Tiger",
            data="f225a9604e20ae31d62c5614f6ad6ea7cdea43ea0471fb7a7cb2d0fe9972fc6f",
            bagids="05f0a3a3b9cfc4c331ba16caee443c578c24836c61750f4a2736d2ab2d6cfa9c",
            labels="b1dcb7801102c6a85a2b2dabf05f05c2ef4f677f8c0d49ccc1f1e66db1af50c0",
        ),
        _parsers.three_files,
    ),
    "corel10": _corel("COREL10", partial(_parsers.bundled, n_bags=1000)),
    "corel20": _corel("COREL20", _parsers.bundled),
    "buses-dinosaurs": corel_subset(["Buses", "Dinosaurs"]),
    "buildings-horses": corel_subset(["Buildings", "Horses"]),
    "lj-16.30.2": _lennard_jones(
        "LJ-16.30.2",
        train="c86a23c54b8fe6d467ef24f2a76ade9c656a1aee24693befbbb83bc5ce1781fc",
        test="8795018fbc518c60059ee6067a9632ffbbcc20747090b4ee1ddeca0fca88b69a",
    ),
    "lj-80.166.1": _lennard_jones(
        "LJ-80.166.1",
        train="36097db6c67502567e8cb5112ff43634d6ec1fc37619a681f8b7ecd48b595abc",
        test="1f32a1fb1666ddf80626f68f6b60fc7aa3f350d9ff8ebe1e8cba96c9e47a84c7",
    ),
    "lj-160.166.1": _lennard_jones(
        "LJ-160.166.1",
        train="d1164bfe42f0d94b04ca2079972b9999bcd14a3d520a36b79e8547e6d5e6d9dd",
        test="85d2b9a73d0007da816fc1f5f25ceeff63668ba1ef087993fb1836f3376fa220",
    ),
    "mutagenesis1": Benchmark(
        "Mutagenesis 1", "Mutagenesis", _SRINIVASAN, _NOT_STATED,
        _three_files(
            "Mutagenesis1",
            data="eb68dee20ac2667831c25dadb8e222333bd25691c7162e033dc21c3150e4b92e",
            bagids="edbbd5617eb77304ca72a0493bc510e429e199df262912080eba04e50425a881",
            labels="15faf44a4842315fd8cc7cae5db37b4e768c5187293994604fd14e5fc821da49",
        ),
        _parsers.three_files, **_ONE_RUN,
    ),
    "mutagenesis2": Benchmark(
        "Mutagenesis 2", "Mutagenesis", _SRINIVASAN, _NOT_STATED,
        _three_files(
            "Mutagenesis2",
            data="48bf3bec3ce496dac6f3c35f5cfde07746d2c77d7657d13f14af153d2d1adbde",
            bagids="c8e89182fe52a77dfa78ede94934c91ed948486bcf820611cd34a685be23886b",
            labels="9ca52a558e8ace487b17ecb33361312719e64b918af8f31de62bc564ddb0a8f8",
        ),
        _parsers.three_files, **_ONE_RUN,
    ),
    "newsgroups1": Benchmark(
        "Newsgroups 1", "Newsgroups", _ZHOU, _NOT_STATED,
        _three_files(
            "Newsgroups1",
            data="aea242fe904236e863bd0b28d893f2b2c64b394bda96263a98cc13d7706feee0",
            bagids="f0c71e068bdfdbffd27b6b4f46185df1d29a25eba2911f6b9576e53c0b8933bf",
            labels="e698964e9e5d19096a20bf81b6e80262eba7bfce604d4e143b64422c64181ad1",
        ),
        _parsers.three_files, **_ONE_RUN,
    ),
    "newsgroups-hockey": Benchmark(
        "Hockey", "Newsgroups", _ZHOU, _NOT_STATED,
        _one_file(
            "rec_sport_hockey.txt",
            "ad9afd47595590701cbbbe4cda7e3505ca7fba0650d355b4d64be9d3ae86b6fd",
            _SURVEY + "Newsgroups/",
        ),
        _parsers.hockey, **_ONE_RUN,
    ),
    **{
        f"birds-{code}": _bird(title, number)
        for number, (code, title) in enumerate(_SPECIES.items(), start=1)
    },
    "protein": Benchmark(
        "Protein", "Protein", "Tao, Scott and others (2004)", _PACKAGERS,
        _one_file(
            "protein.csv",
            "35e23bf3a95fb285bcb99ba0b4ebe23ea924a87a31dab194cccc0eed1c7f4b71",
            _MIL_PACKAGE,
        ),
        _parsers.label_bag_features, **_ONE_RUN,
    ),
    "ucsb-breast": Benchmark(
        "UCSB breast", "Breast", "Kandemir, Zhang and Hamprecht (2014)", _PACKAGERS,
        _one_file(
            "ucsb_breast_cancer.csv",
            "9e48d4d5d44ae2728c940e8d79b3e59ffcec3e515017f70d3feb0063148dbd96",
            _MIL_PACKAGE,
        ),
        _parsers.label_bag_features, **_ONE_RUN,
    ),
    "web1": Benchmark(
        "Web 1", "Web", "Zhou, Jiang and Li (2005)", _PACKAGERS,
        _one_file(
            "web_recommendation_1.csv",
            "74e53f8132386b3f5ee6d1d44c1c0a844a6f38d1080a57f0ec924050f8a25c1c",
            _MIL_PACKAGE,
        ),
        _parsers.label_bag_features, **_ONE_RUN,
    ),
}  # fmt: skip


def _musk_in(form: str, name: str, convert: Callable[[Dataset], Dataset]) -> Benchmark:
    musk = BENCHMARKS[name]
    return replace(
        musk, title=f"{musk.title}, {form}", parse=lambda paths: convert(musk.parse(paths))
    )


# The other forms in which MUSK circulates.
BENCHMARKS |= {
    f"{name}-{suffix}": _musk_in(form, name, convert)
    for name in ("musk1", "musk2")
    for suffix, form, convert in (
        ("angstroms", "in ångströms", _parsers.in_angstroms),
        ("standardised", "standardised", _parsers.standardised),
    )
}

# The birds' file in tenths. Longer runs would leave some training sets with one run of a species,
# and the search inside `fit` needs two.
_RUN_OF_RECORDINGS = 55


def _twins(data: Dataset) -> np.ndarray:
    from mil._copies import copy_groups  # imports pandas

    return copy_groups(data.bags)


def _runs(data: Dataset) -> np.ndarray:
    return np.arange(len(data.bags)) // _RUN_OF_RECORDINGS


def _grouped(
    name: str, usual: Benchmark, groups_of: Callable[[Dataset], np.ndarray]
) -> dict[str, Benchmark]:
    """A set with its groups, and under another name without them."""

    def parse(paths: Sequence[Path]) -> Dataset:
        data = usual.parse(paths)
        return replace(data, groups=groups_of(data).astype(str))

    return {
        name: replace(usual, parse=parse, stored_as=f"{name}-sound"),
        f"{name}-ungrouped": replace(usual, title=f"{usual.title}, ungrouped", stored_as=name),
    }


# The customary random splits of these sources part bags that belong together.
_GROUPS = {"Mutagenesis": _twins, "Birds": _runs}
BENCHMARKS |= {
    form: record
    for name, usual in BENCHMARKS.items()
    if usual.source in _GROUPS
    for form, record in _grouped(name, usual, _GROUPS[usual.source]).items()
}


def downloads(names: Sequence[str] = ()) -> list[File]:
    """The files of some sets (by default, of all) that the package does not ship, each once."""
    chosen = [BENCHMARKS[name] for name in names or BENCHMARKS]
    files = (file for each in chosen if not each.bundled for file in each.files + each.test_files)
    return list(dict.fromkeys(files))
