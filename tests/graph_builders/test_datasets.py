import json
import zipfile

import pytest

from graph_builders import InputError, parse, read_gqa, read_visual_genome


def thing(number, name, **more):
    return {"object_id": number, "names": [name], "x": 10 * number, "y": 5, "w": 20, "h": 30, "synsets": [], **more}


WOMAN, HORSE, BOOTS = thing(1, "Woman"), thing(2, "horse", attributes=["Brown ", "brown"]), thing(3, "boots")
TUPLES = {("woman",), ("horse",), ("boot",), ("horse", "brown"), ("woman", "ride", "horse"), ("woman", "have", "boot")}


@pytest.fixture
def saved(tmp_path):
    def save(values, name="graphs.json"):
        (tmp_path / name).write_text(json.dumps(values), encoding="utf-8")
        return tmp_path / name

    return save


def test_visual_genomes_scene_graphs(saved):
    relationships = [
        {"relationship_id": 1, "subject_id": 1, "predicate": "riding", "object_id": 2},
        {"relationship_id": 2, "subject_id": 1, "predicate": "RIDES", "object_id": 2},
        {"relationship_id": 3, "subject_id": 1, "predicate": "has", "object_id": 3},
        {"relationship_id": 4, "subject_id": 1, "predicate": "near", "object_id": 99},
    ]
    image = {"image_id": 5, "objects": [WOMAN, HORSE, BOOTS, thing(4, " ")], "relationships": relationships}
    graphs = read_visual_genome(saved([image, {"image_id": 6, "objects": [], "relationships": []}]))
    assert list(graphs) == ["5", "6"] and not graphs["6"].objects
    assert graphs["5"].tuples() == TUPLES and len(graphs["5"].relations) == 2
    assert (graphs["5"].objects[2].text, graphs["5"].objects[2].box) == ("boots", (30, 5, 50, 35))
    assert read_visual_genome(saved(image))["5"] == graphs["5"]
    assert ("Woman", "riding", "horse") in read_visual_genome(saved(image), normalise=False)["5"].tuples()


def test_visual_genomes_three_files_are_merged(saved):
    objects = [thing(1, "woman", merged_object_ids=[8]), thing(2, "horse"), BOOTS]
    named = {"object_id": 8, "name": "lady", "x": 0, "y": 0, "w": 1, "h": 1}
    relationships = [
        {"subject": named, "predicate": "is riding a", "object": thing(2, "horse")},
        {"subject": BOOTS, "predicate": "of", "object": WOMAN},
    ]
    graphs = read_visual_genome(
        saved([{"image_id": 5, "relationships": relationships}], "relationships.json"),
        saved([{"image_id": 5, "objects": objects}], "objects.json"),
        saved([{"image_id": 5, "attributes": [HORSE, BOOTS]}], "attributes.json"),
    )
    assert graphs["5"].tuples() == TUPLES


@pytest.mark.parametrize("container", [list, lambda relations: dict(enumerate(relations))], ids=["files", "docs"])
def test_gqa(saved, container):
    box = {"x": 1, "y": 2, "w": 3, "h": 4}
    relations = container([{"name": "riding", "object": "20"}, {"name": "has", "object": "30"}])
    objects = {
        "10": {"name": "woman", "attributes": [], "relations": relations, **box},
        "20": {"name": "horse", "attributes": ["brown"], "relations": [], **box},
        "30": {"name": "boots", "attributes": [], "relations": [], **box},
    }
    graph = read_gqa(saved({"n7": {"width": 64, "height": 48, "weather": None, "objects": objects}}))["n7"]
    assert graph.tuples() == TUPLES and graph.objects[0].box == (1, 2, 4, 6)


@pytest.mark.parametrize(
    ("subject", "predicate", "target"),
    [
        ("cat", "sitting on", "chair"),
        ("cat", "is beneath", "chair"),
        ("cup", "on the edge of", "table"),
        ("lamp", "to the left of", "bed"),
        ("roof", "covered in", "snow"),
        ("hat", "worn by", "man"),
        ("man", "in", "jacket"),
        ("car", "parked by", "tree"),
        ("tree", "taller than", "house"),
        ("wheel", "of", "car"),
    ],
)
def test_predicates_are_the_parsers(saved, subject, predicate, target):
    relation = {"subject": thing(1, subject), "predicate": predicate, "object": thing(2, target)}
    graph = read_visual_genome(saved({"image_id": 1, "relationships": [relation]}))["1"]
    assert graph.tuples() == parse(f"the {subject} {predicate} the {target}").tuples()


@pytest.mark.parametrize(
    ("read", "values", "message"),
    [
        (read_visual_genome, {"7": {"objects": {}}}, "entry 1: has no 'image_id'"),
        (read_visual_genome, [{"image_id": 1, "url": "a.jpg"}], "has no 'objects'"),
        (read_visual_genome, [{"image_id": 1, "objects": [thing(1, "cat", x="far")]}], "not in Visual Genome's layout"),
        (read_visual_genome, [{"image_id": 1, "objects": [thing(1, "cat", x=float("nan"))]}], "1 is not finite"),
        (read_gqa, [{"image_id": 1}], "not in GQA's layout"),
        (read_gqa, {"7": {"question": "Who?"}}, "image 7: has no 'objects'"),
    ],
)
def test_another_layout_is_refused(saved, read, values, message):
    with pytest.raises(InputError, match=message):
        read(saved(values))


def test_a_file_that_is_not_json_is_refused_for_its_cause(tmp_path):
    with zipfile.ZipFile(tmp_path / "graphs.zip", "w") as archive:
        archive.writestr("graphs.json", "{}")
    (tmp_path / "cut.json").write_text('{"7": {')
    for name, message in [("graphs.zip", "unzip it"), ("cut.json", "is not JSON"), ("none.json", "cannot be read")]:
        with pytest.raises(InputError, match=message):
            read_gqa(tmp_path / name)
