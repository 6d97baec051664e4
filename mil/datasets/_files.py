"""The files behind the benchmark sets: where they are found, checked and fetched."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from mil._paths import cache_folder

_BUNDLED_FOLDER = Path(__file__).parent / "data"
BUNDLED = {
    "musk1.npz": "fee4d7e018d7ebe64ceeb29ae066939d563453a0a40b4f357c4d2f5a3301b6d7",
    "musk2.npz": "5532a33afbe34ca401d1837e5d129baab17e6e6efbfdd76477303396c96af352",
    "elephant.npz": "dc03ab8bafa5672e7f854f55fc0890fcdcae42d74f2156543b675806cb160e91",
    "corel.npz": "7fc589d0f0afd4d6044855863276557cbbadf254fa8c73afe6cb7c3a691bdf5c",
}
# Their public copies state no licence, so the package does not ship them.
REMOTE = {
    "Fox/bagids.csv": "366d5055be33ac7e2f83374975beae207f11e5194e4afe2948a486c3600b2369",
    "Fox/data.csv": "c1003c683d4fad6b03b39652c6d7c1a73410dfe656a864371231b3726fb6339b",
    "Fox/labels.csv": "06f3e2c676f56de8a6a94be908c3de4bbe9679f96aa70db8e0c195a671a9c55b",
    "Tiger/bagids.csv": "05f0a3a3b9cfc4c331ba16caee443c578c24836c61750f4a2736d2ab2d6cfa9c",
    "Tiger/data.csv": "f225a9604e20ae31d62c5614f6ad6ea7cdea43ea0471fb7a7cb2d0fe9972fc6f",
    "Tiger/labels.csv": "b1dcb7801102c6a85a2b2dabf05f05c2ef4f677f8c0d49ccc1f1e66db1af50c0",
    "LJ-16.30.2": "c86a23c54b8fe6d467ef24f2a76ade9c656a1aee24693befbbb83bc5ce1781fc",
    "LJ-16.30.2.test": "8795018fbc518c60059ee6067a9632ffbbcc20747090b4ee1ddeca0fca88b69a",
    "LJ-160.166.1": "d1164bfe42f0d94b04ca2079972b9999bcd14a3d520a36b79e8547e6d5e6d9dd",
    "LJ-160.166.1.test": "85d2b9a73d0007da816fc1f5f25ceeff63668ba1ef087993fb1836f3376fa220",
    "LJ-80.166.1": "36097db6c67502567e8cb5112ff43634d6ec1fc37619a681f8b7ecd48b595abc",
    "LJ-80.166.1.test": "1f32a1fb1666ddf80626f68f6b60fc7aa3f350d9ff8ebe1e8cba96c9e47a84c7",
}
_HOST = "https://raw.githubusercontent.com/"
_IMAGES = _HOST + "pevnak/MIProblems/11621590cc4ad6090daa607b699bf18fa0ee310b/"
_MOLECULES = _HOST + "foxtrotmike/pylemmings/3d9a5237ae186296b7f7ad788be876221472f2c9/"


def _is_sound(path: Path, checksum: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == checksum


def _folders() -> list[Path]:
    own = os.environ.get("MIL_DATA")
    return ([Path(own).expanduser()] if own else []) + [cache_folder() / "data"]


def find(file: str) -> Path:
    """The first sound copy of a file: in the package, in `MIL_DATA` or in the cache folder."""
    if file in BUNDLED:
        if not _is_sound(_BUNDLED_FOLDER / file, BUNDLED[file]):
            raise ValueError(f"{_BUNDLED_FOLDER / file} is missing or damaged. Reinstall mil-book.")
        return _BUNDLED_FOLDER / file
    paths = [folder / file for folder in _folders()]
    for path in paths:
        if _is_sound(path, REMOTE[file]):
            return path
    for path in filter(Path.exists, paths):
        raise ValueError(
            f"{path} is damaged: its SHA-256 checksum is not {REMOTE[file]}. "
            "Run `mil-book fetch` to download a sound copy."
        )
    raise FileNotFoundError(
        f"{file} is not in {' or '.join(map(str, _folders()))}. Run `mil-book fetch` to download "
        "it, or set MIL_DATA to a folder that holds it."
    )


def fetch() -> Iterator[tuple[str, Path]]:
    """Download into the cache folder each file that has no sound copy; yield where each is."""
    import pooch

    for file, checksum in REMOTE.items():
        if not any(_is_sound(folder / file, checksum) for folder in _folders()):
            url = (_MOLECULES if file.startswith("LJ") else _IMAGES) + file
            target = cache_folder() / "data" / file
            try:
                pooch.retrieve(url, checksum, fname=target.name, path=target.parent)
            except (OSError, ValueError) as error:
                raise OSError(
                    f"Could not fetch {url} into {target.parent}: {error}\nTry again, or get the "
                    f"file another way and set MIL_DATA to a folder that holds it as {file}."
                ) from error
        yield file, find(file)
