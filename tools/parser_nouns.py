"""Sort English nouns into the classes that the parser needs, and write graph_builders/language/noun_classes.json.

    python tools/parser_nouns.py WORDNET DATA

WORDNET is the folder of WordNet 3.0's database files, such as /usr/share/wordnet from Debian's wordnet-base.
"""

import argparse
import csv
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from graph_builders import SceneGraph
from graph_builders.language.lemmas import noun_lemma
from graph_builders.language.noun_classes import CLASSES
from graph_builders.language.visibility import INVISIBLE

# The numbers of WordNet's lexicographer files.
ANIMAL, ARTIFACT, BODY, FOOD, OBJECT, PERSON, PHENOMENON, PLANT, SHAPE, SUBSTANCE = 5, 6, 8, 13, 17, 18, 19, 20, 25, 27
LOCATION = 15
THINGS = {ANIMAL, ARTIFACT, FOOD, PLANT}
PHYSICAL = THINGS | {BODY, OBJECT, PERSON, PHENOMENON, SHAPE, SUBSTANCE}
USUAL_SENSES = 3

# WordNet files these among the abstractions, but a picture can show them. Each is a word and its sense's number.
VISIBLE_KINDS = [
    *[("sport", 1), ("game", 1), ("dancing", 1), ("martial_art", 1), ("exercise", 1), ("fire", 1), ("fire", 3)],
    *[("gathering", 1), ("animal_group", 1), ("tract", 1), ("pile", 1), ("facial_expression", 1)],
    *[("publication", 1), ("document", 1), ("sign", 2), ("written_symbol", 1), ("inscription", 1)],
]
PLAYTHINGS = [("game", 1), ("game", 3)]  # "A board game" also names its board and pieces.
# The general words by which a text refers back to a thing: "a tulip ... the flower".
CATEGORIES = {
    "animal": [("mammal", 1), ("bird", 1), ("reptile", 1), ("amphibian", 3), ("domestic_animal", 1)],
    "bird": [("bird", 1)],
    "boat": [("vessel", 2)],
    "building": [("building", 1), ("housing", 1), ("fortification", 1), ("tower", 1)],
    "cat": [("cat", 1)],
    "dog": [("dog", 1)],
    "flower": [("flower", 1), ("bulbous_plant", 1), ("rose", 1), ("water_lily", 1)],
    "fruit": [("edible_fruit", 1)],
    "horse": [("horse", 1)],
    "insect": [("insect", 1)],
    "instrument": [("musical_instrument", 1)],
    "plane": [("airplane", 1)],
    "tree": [("tree", 1)],
    "vehicle": [("vehicle", 1), ("public_transport", 1)],
}


@dataclass(frozen=True)
class Synset:
    file: int
    words: list[str]
    parents: list[str]
    is_instance: bool


class WordNet:
    """WordNet's nouns: each word's senses, commonest first, as offsets into `synsets`."""

    def __init__(self, folder: Path) -> None:
        lines = (folder / "data.noun").read_text(encoding="utf-8").splitlines()
        self.licence = " ".join(word for line in lines if line.startswith(" ") for word in line.split()[1:])
        self.synsets = {}
        for fields in (line.partition("|")[0].split() for line in lines if not line.startswith(" ")):
            words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            parents = [fields[place + 1] for place, field in enumerate(fields) if field == "@"]
            self.synsets[fields[0]] = Synset(int(fields[1]), words, parents, "@i" in fields)
        lines = (folder / "index.noun").read_text(encoding="utf-8").splitlines()
        entries = (line.split() for line in lines if not line.startswith(" "))
        self.senses = {fields[0]: fields[-int(fields[2]) :] for fields in entries}

    def common_senses(self, word: str) -> list[str]:
        """The senses in which the word is not a proper name."""
        return [sense for sense in self.senses[word] if word in self.synsets[sense].words]

    def is_kind_of(self, sense: str, kinds: list[tuple[str, int]]) -> bool:
        if any(self.senses[word][number - 1] == sense for word, number in kinds):
            return True
        return any(self.is_kind_of(parent, kinds) for parent in self.synsets[sense].parents)


def boxed_nouns(data: Path) -> set[str]:
    """The last words of Visual Genome's object classes."""
    names = (data / "activitynet" / "vg_object_vocab.txt").read_text(encoding="utf-8").replace(",", "\n").splitlines()
    return {noun_lemma(name.split()[-1]) for name in names}


def pictured_nouns(data: Path) -> set[str]:
    """Those, and the nouns that FACTUAL's graphs have as objects more than once."""
    with (data / "factual" / "train.csv").open(encoding="utf-8", newline="") as file:
        graphs = [SceneGraph.from_factual(row["scene_graph"]) for row in csv.DictReader(file)]
    counts = Counter(noun_lemma(item.label.split()[-1]) for graph in graphs for item in graph.objects)
    return {noun for noun, count in counts.items() if count > 1} | boxed_nouns(data)


def classify(wordnet: WordNet, pictured: set[str], boxed: set[str]) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {name: [] for name in ("abstract", "person", "proper", *CATEGORIES)}
    for word in filter(str.isalpha, wordnet.senses):
        if 2 * sum(wordnet.synsets[sense].is_instance for sense in wordnet.senses[word]) > len(wordnet.senses[word]):
            classes["proper"].append(word)
        if not (senses := wordnet.common_senses(word)):
            if wordnet.synsets[wordnet.senses[word][0]].file == LOCATION and word not in pictured:
                classes["abstract"].append(word)  # no box can be drawn around India
            continue
        files = [wordnet.synsets[sense].file for sense in senses]
        physical = PHYSICAL.intersection(files[:USUAL_SENSES])
        if not (physical or word in pictured or wordnet.is_kind_of(senses[0], VISIBLE_KINDS)):
            classes["abstract"].append(word)
        if files[0] == PERSON and THINGS.isdisjoint(files):  # and not "printer" or "speaker"
            classes["person"].append(word)
        for name, kinds in CATEGORIES.items():
            ambiguous = name == "animal" and not {ARTIFACT, FOOD}.isdisjoint(files)  # "mouse" and "beef"
            if wordnet.is_kind_of(senses[0], kinds) and not ambiguous:
                classes[name].append(word)
    return classes | hidden_things(wordnet, INVISIBLE | set(classes["abstract"]), boxed)


def hidden_things(wordnet: WordNet, invisible: frozenset[str], boxed: set[str]) -> dict[str, list[str]]:
    """The nouns that can be artifacts though they look like ideas or verbs, and the things named by two such words."""
    artifacts, compounds = [], []
    for word in wordnet.senses:
        senses = wordnet.common_senses(word)
        files = [wordnet.synsets[sense].file for sense in senses]
        *front, head = word.split("_")
        if not front and (head in invisible or head.endswith(("ing", "ed"))):
            # Descriptions use the words of the parser's list for ideas, so they count only if people box them, and
            # if a usual sense is a thing.
            listed = head in INVISIBLE
            if THINGS.intersection(files[:USUAL_SENSES] if listed else files) and (head in boxed or not listed):
                artifacts.append(word)
        is_pair = len(front) == 1 and head in invisible and senses and (front[0] + head).isalpha()
        if is_pair and (files[0] in THINGS | {OBJECT} or wordnet.is_kind_of(senses[0], PLAYTHINGS)):
            compounds.append(word)
    return {"artifact": artifacts, "compound": compounds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun and index.noun")
    parser.add_argument("data", type=Path, help="the folder that holds factual/ and activitynet/")
    arguments = parser.parse_args()
    wordnet = WordNet(arguments.wordnet)
    classes = classify(wordnet, pictured_nouns(arguments.data), boxed_nouns(arguments.data))
    values = {"licence": wordnet.licence, "classes": {name: " ".join(words) for name, words in classes.items()}}
    CLASSES.write_text(json.dumps(values, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {CLASSES} ({CLASSES.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
