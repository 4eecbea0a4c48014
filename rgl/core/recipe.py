"""How pixels became features and graphs. A store and a run hold the same `recipe.json` and `relations/`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from graph_builders.files import write_json
from graph_builders.frames import DetectorSettings, FrameVocabulary, GraphSettings
from graph_builders.frames.generator import GENERATOR_FILE
from graph_builders.frames.regions import ClassHeadKind
from graph_builders.frames.vocabulary.vocabulary import VOCABULARY_FILE
from rgl.core.checksums import checked_json, with_checksum
from rgl.core.commit import committing, copy, current
from rgl.core.errors import InputError
from rgl.core.files import read_json

if TYPE_CHECKING:
    from graph_builders.frames import RelationHead, SceneGraphGenerator

RECIPE_FILE = "recipe.json"
HEAD_FOLDER = "relations"
FOLDS_FOLDER, FOLDS_FILE = "folds", "folds.json"
BACKGROUND = "__background__"
StoreKind = Literal["photos", "videos", "captions"]
Versioned = TypeVar("Versioned", bound=BaseModel)


class KeyFrameSettings(BaseModel):
    """How many of a segment's sampled frames the networks see.

    Attributes:
        encoded: The most key frames. Each has a row of frame features.
        detected: The most of those that the detector sees, and that so have regions.
        change: Two frames are the same if no value of their 32 × 32 thumbnails, in 0-1, differs by more than this.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    encoded: PositiveInt = 4
    detected: PositiveInt = 1
    change: float = Field(default=0.1, ge=0, le=1)


class Recipe(BaseModel):
    """All that decides what a model sees of a photo or a video.

    Attributes:
        kind: What the store holds. Captions have no visual side.
        detector: None for captions, and for released features, whose detector we cannot run.
        classes: The object classes that can be grounded.
        class_head: The kind of the detector's class head, and so of the model's region classifier.
        labels: The names of the regions' labels, where they are not the classes. The first may be `BACKGROUND`.
        frame_encoder: The name of what gave the frame features; None if the detector did.
        graphs: How frame graphs are pruned.
        frames: The frames that are sampled from a segment.
        key_frames: How a few distinct ones are chosen among them; None if all are kept.
        region_dim: Values a region.
        temporal_dim: Values a row of frame features.
        detector_fingerprint: Names the detector and its settings, or the released features.
        frame_encoder_fingerprint: Names the frame encoder's weights.
        parser_fingerprint: Names the parser that made the language graphs.
        head_fingerprint: Names the generator, relation head or frame vocabulary in `relations/`. Without one,
            predicates are geometric or imported.
        import_fingerprint: Names the files that frame graphs were imported from.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: int = 3
    kind: StoreKind
    detector: DetectorSettings | None = None
    classes: tuple[str, ...] = ()
    class_head: ClassHeadKind = "linear"
    labels: tuple[str, ...] = ()
    frame_encoder: str | None = None
    graphs: GraphSettings = GraphSettings()
    frames: int = 0
    key_frames: KeyFrameSettings | None = None
    region_dim: int = 0
    temporal_dim: int = 0
    detector_fingerprint: str = ""
    frame_encoder_fingerprint: str = ""
    parser_fingerprint: str = ""
    head_fingerprint: str | None = None
    import_fingerprint: str | None = None

    @property
    def region_labels(self) -> tuple[str, ...]:
        """The names that the regions' labels index."""
        return self.labels or self.classes

    def identity(self) -> dict[str, Any]:
        """What a store's fingerprint hashes. It is what version 1 hashed, so that a run begun then still resumes."""
        newer = {"class_head", *(() if self.frame_encoder else ("frame_encoder", "frame_encoder_fingerprint"))}
        newer |= set() if self.key_frames else {"key_frames"}
        detector = self.detector and detector_identity(self.detector)
        return self.model_dump(mode="json", exclude=newer) | {"format_version": 1, "detector": detector}

    @classmethod
    def load(cls, folder: str | Path) -> Recipe:
        """The recipe of a run or a store."""
        path = current(Path(folder), RECIPE_FILE)
        if not path.is_file():
            raise InputError(f"{folder}: has no {RECIPE_FILE}; give a finished store or run")
        recipe = parse_versioned(read_json(path), path, cls)
        if recipe.format_version == 1:
            recipe = _from_version_1(recipe, Path(folder))
        return _from_version_2(recipe) if recipe.format_version == 2 else recipe

    def save(self, folder: str | Path) -> None:
        """Write `recipe.json` into a folder."""
        write_versioned(Path(folder) / RECIPE_FILE, self)


def _from_version_1(recipe: Recipe, folder: Path) -> Recipe:
    """Version 1 did not record the class head's kind. It had two detectors, and GVD's features with or without fc7."""
    if recipe.detector is not None:
        kind = "linear" if recipe.detector.model == "shapes" else "cosine"
    elif (vocabulary := folder / "vocabulary.json").is_file():
        kind = "fc7" if "embed_weight" in read_json(vocabulary).get("class_head", ()) else "linear"
    else:
        kind = "fc7" if current(folder, "class_transfer.safetensors").is_file() else "linear"
    return recipe.model_copy(update={"format_version": 2, "class_head": kind})


def _from_version_2(recipe: Recipe) -> Recipe:
    """Up to version 2, OWL-ViT's boxes were not corrected for the input's size, and DETR's frames were squashed."""
    detector = recipe.detector and recipe.detector.model_copy(update={"corrected": False})
    return recipe.model_copy(update={"format_version": 3, "detector": detector})


def detector_identity(settings: DetectorSettings) -> dict[str, Any]:
    """The settings that tell any two detectors apart. One that `corrected` changes says so in its own fingerprint."""
    return settings.model_dump(mode="json", exclude={"corrected"})


def write_versioned(path: Path, values: BaseModel, indent: int | None = 1) -> None:
    """Write a JSON file of ours in the newest format version, with its checksum, all or nothing."""
    newest = type(values).model_fields["format_version"].default
    write_json(path, with_checksum(values.model_dump(mode="json") | {"format_version": newest}), indent)


def parse_versioned(values: Any, path: Path, model: type[Versioned]) -> Versioned:
    """The values of a JSON file of ours, whose model has a `format_version` that defaults to the newest known."""
    known = model.model_fields["format_version"].default
    version = values.get("format_version") if isinstance(values, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path}: has no format_version, so rgl did not write it; check the folder")
    if version > known:
        raise InputError(f"{path}: has format version {version}, and this rgl reads up to {known}; upgrade rgl")
    try:
        return model.model_validate(checked_json(values, path))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}, at {place}: {first['msg']}; the file is damaged, so restore or remake it") from error


def head_folder(folder: str | Path) -> Path | None:
    """Where the relation head of a run or a store lies, if its recipe has one."""
    if Recipe.load(folder).head_fingerprint is None:
        return None
    if not (path := current(Path(folder), HEAD_FOLDER)).is_dir():
        raise InputError(f"{path}: is missing, though {RECIPE_FILE} names a relation head; copy the whole folder")
    return path


def open_head(path: Path) -> RelationHead | SceneGraphGenerator | FrameVocabulary:
    """What a `relations` folder holds."""
    if (path / VOCABULARY_FILE).exists():
        return FrameVocabulary.load(path)
    from graph_builders.frames import RelationHead, SceneGraphGenerator

    return (SceneGraphGenerator if (path / GENERATOR_FILE).exists() else RelationHead).load(path)


def has_words(folder: Path) -> bool:
    """Whether a run's or a store's graphs come from a generator or a vocabulary, which need none of its classes."""
    return any((current(folder, HEAD_FOLDER) / name).is_file() for name in (GENERATOR_FILE, VOCABULARY_FILE))


def copy_recipe(source: str | Path, target: str | Path, recipe: Recipe | None = None) -> None:
    """Give `target` the relation head of `source`, and its recipe unless another is given, all or nothing."""
    with committing(Path(target)) as staged:
        (recipe or Recipe.load(source)).save(staged)
        if head := head_folder(source):
            open_head(head)  # A damaged head is found now, and not after the training that it is copied for.
            copy(head, staged / HEAD_FOLDER)


def check_fit(run: str | Path, store: str | Path, *, graphs: bool = True, classes: bool = True) -> None:
    """Refuse a run and a store whose visual sides were made in different ways.

    Captions alone fit anything. For a model that reads no frame graphs, `graphs=False` lets those differ, and
    `classes=False` does so for the classes.
    """
    ours, theirs = Recipe.load(run), Recipe.load(store)
    if "captions" in (ours.kind, theirs.kind):
        return
    if found := detector_differences(ours, theirs, classes=classes):
        raise misfit(run, store, found, f"prepare a store with --like {run}")
    if graphs and (found := graph_differences(ours, theirs)):
        raise misfit(run, store, found, f"run `rgl prepare graphs {store} --like {run}`")


def misfit(run: str | Path, store: str | Path, differences: list[str], advice: str) -> InputError:
    """The refusal of a run and a store that do not fit."""
    return InputError(f"{store}: does not fit the run {run}, as they differ in {', '.join(differences)}; {advice}")


def detector_differences(a: Recipe, b: Recipe, *, classes: bool = True) -> list[str]:
    """In words, how the regions of two recipes differ."""
    found = []
    if classes and a.classes != b.classes:
        odd = sorted(set(a.classes) ^ set(b.classes))
        detail = f"only one has {odd[0]!r}" if odd else "in another order"
        found.append(f"classes ({len(a.classes)} and {len(b.classes)}, {detail})")
    if (a.region_dim, a.temporal_dim) != (b.region_dim, b.temporal_dim):
        found.append(f"feature size ({a.region_dim}+{a.temporal_dim} and {b.region_dim}+{b.temporal_dim})")
    first, second = (recipe.detector and detector_identity(recipe.detector) for recipe in (a, b))
    if (first, a.labels, a.detector_fingerprint) != (second, b.labels, b.detector_fingerprint):
        found.append("detector" + _changes(a.detector, b.detector))
    if (a.frame_encoder, a.frame_encoder_fingerprint) != (b.frame_encoder, b.frame_encoder_fingerprint):
        found.append(f"frame encoder ({a.frame_encoder or 'none'} and {b.frame_encoder or 'none'})")
    if a.kind == b.kind and a.key_frames != b.key_frames:
        changes = _changes(a.key_frames, b.key_frames) if a.key_frames and b.key_frames else " (only one has them)"
        found.append(f"key frames{changes}")
    return found


def graph_differences(a: Recipe, b: Recipe) -> list[str]:
    """In words, how two recipes make frame graphs of the same regions."""
    found = []
    if a.head_fingerprint != b.head_fingerprint:
        found.append(f"relation head ({a.head_fingerprint or 'none'} and {b.head_fingerprint or 'none'})")
    if (a.import_fingerprint is None) != (b.import_fingerprint is None):
        found.append("frame graphs (imported in only one)")
    if a.graphs != b.graphs:
        found.append("graph settings" + _changes(a.graphs, b.graphs))
    return found


def _changes(a: BaseModel | None, b: BaseModel | None) -> str:
    if a is None or b is None:
        return "" if a is b else " (one has released features)"
    changes = [f"{name} {value} and {getattr(b, name)}" for name, value in a if value != getattr(b, name)]
    return f" ({', '.join(changes)})" if changes else ""
