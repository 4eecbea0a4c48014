import networkx
import pytest

from graph_builders import InputError, Relation, SceneGraph, SceneObject

GRAPH = SceneGraph(
    [
        SceneObject("man", attributes=["2", "tall"], span=(2, 3)),
        SceneObject("hat", "hats", box=(0.0, 0.0, 0.5, 0.5), score=0.9, region=4),
        SceneObject("man"),
        SceneObject("sky"),
    ],
    [Relation(2, "look at", 0), Relation(0, "wear", 1, 0.5), Relation(0, "hold", 1)],
    "a sentence",
)


def test_factual_keeps_namesakes_and_lone_objects():
    facts = GRAPH.to_factual()
    assert facts == (
        "( man , is , 2 ) , ( man , is , tall ) , ( sky ) , "
        "( man:1 , look at , man ) , ( man , wear , hats ) , ( man , hold , hats )"
    )
    back = SceneGraph.from_factual(facts)
    assert [item.label for item in back.objects] == ["man", "sky", "man", "hats"]
    assert back.to_factual() == facts


def test_factual_has_short_and_long_facts():
    graph = SceneGraph.from_factual("(cat, grey), (cat, sit, on, mat)")
    assert graph.tuples() == {("cat",), ("mat",), ("cat", "grey"), ("cat", "sit on", "mat")}
    assert SceneGraph.from_factual("") == SceneGraph()


def test_marks_in_a_label_do_not_break_the_facts():
    facts = SceneGraph([SceneObject("bat (animal)", attributes=["1,000"])]).to_factual()
    assert SceneGraph.from_factual(facts).tuples() == {("bat animal",), ("bat animal", "1 000")}


@pytest.mark.parametrize("facts", ["cat , on , mat", "( cat , on , mat", "( cat , , mat )", "( )"])
def test_broken_facts_are_refused(facts):
    with pytest.raises(InputError, match="write FACTUAL facts as"):
        SceneGraph.from_factual(facts)


def test_sng_round_trip():
    back = SceneGraph.from_sng(GRAPH.to_sng())
    assert back.tuples() == GRAPH.tuples()
    assert [item.text for item in back.objects] == [item.text for item in GRAPH.objects]


def test_sng_parser_prints_our_dicts(capsys):
    pytest.importorskip("sng_parser").tprint(GRAPH.to_sng())
    assert "look at" in capsys.readouterr().out


def test_another_dict_is_refused():
    with pytest.raises(InputError, match="not a SceneGraphParser graph"):
        SceneGraph.from_sng(GRAPH.to_dict())


@pytest.mark.parametrize("graph", [GRAPH, SceneGraph()])
def test_networkx_round_trip_loses_nothing(graph):
    assert SceneGraph.from_networkx(graph.to_networkx()) == graph


def test_networkx_nodes_can_go_by_name():
    network = networkx.DiGraph([("cat", "mat", {"predicate": "on", "weight": 2})])
    assert SceneGraph.from_networkx(network).tuples() == {("cat",), ("mat",), ("cat", "on", "mat")}


@pytest.mark.parametrize(("kind", "message"), [(networkx.Graph, "undirected"), (networkx.DiGraph, "no 'predicate'")])
def test_networkx_graphs_that_say_too_little_are_refused(kind, message):
    with pytest.raises(InputError, match=message):
        SceneGraph.from_networkx(kind([("cat", "mat")]))
