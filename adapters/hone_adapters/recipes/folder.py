"""A recipe's folder, read as the profile that it would be."""

from dataclasses import dataclass
from pathlib import Path

from hone.api.errors import BadInput, InvalidSpec, NotFound, PastLimit, count
from hone.profiles.profile import Profile
from hone.wire import limits
from hone_adapters.formats import paths
from hone_adapters.recipes import checks, keys, specialists
from hone_adapters.recipes.contents import Contents
from hone_adapters.recipes.examples import Shelves
from hone_adapters.recipes.faults import Flaw, listed
from hone_adapters.recipes.recipe import Recipe, among
from hone_adapters.recipes.specialists import Specialist
from hone_adapters.validators.fields import shown

_FILE_BYTES = 16 * limits.MIB


@dataclass(frozen=True)
class Folder(Contents):
    """A recipe's folder. Its profile has only what a recipe reads: its own files, and those that commands name."""

    path: Path

    @classmethod
    def read(cls, path: Path) -> "Folder":
        if not path.is_dir():
            raise NotFound(f"{path} is not a folder. Name the one that holds {keys.RECIPE} and {keys.PREFIX}NAME.md.")
        files: dict[str, Path] = {}
        for file in [*path.glob("recipe*"), path / keys.TRUST, *path.glob(f"{keys.PREFIX}*"), *path.glob("agents/*")]:
            key = paths.key_of(file.relative_to(path).as_posix())
            if file.is_file() and files.setdefault(key, file) != file:
                raise InvalidSpec(f"{files[key]} and {file} are the same key of a profile. Remove one.")
        library = specialists.library(_profile(files))
        for specialist in library.sound.values():
            named = specialist.named_files.items()
            files |= {key: path / word for key, word in named if (path / word).is_file()}
        return cls(_profile(files), library, path)

    def recipe(self) -> Recipe:
        recipe, flaws = checks.check(self)
        if recipe is None:
            raise self._refusal(flaws)
        return recipe

    def specialist(self, name: str) -> Specialist:
        library = self.library
        if name in library.flawed:
            raise self._refusal(library.flawed[name])
        if name not in library.sound:
            raise NotFound(f"{self.path} has no specialist {shown(name)}. {among(name, library.sound)}")
        return library.sound[name]

    def sound_shelves(self) -> Shelves:
        if self.example_flaws:
            raise self._refusal(self.example_flaws)
        return self.shelves

    def _refusal(self, flaws: list[Flaw]) -> BadInput:
        return InvalidSpec(f"{self.path} has {count(len(flaws), 'fault')}, so nothing was run.\n{listed(flaws)}")


def _profile(files: dict[str, Path]) -> Profile:
    for file in files.values():
        if file.stat().st_size > _FILE_BYTES:
            raise PastLimit(f"{file} is past the limit of 16 MiB for a file of a recipe. Keep it elsewhere.")
    return Profile.of_files({key: file.read_bytes() for key, file in files.items()})
