"""Each rule, on sentences of our own. A case lists all the attributes and relations that the graph should have."""

import pytest

from graph_builders import parse

CASES = {
    "attributes": {
        "a small brown dog": "dog: small; dog: brown",
        "a red, white and blue flag": "flag: red; flag: white; flag: blue",
        "a dark green bottle": "bottle: dark green",
        "a very tall tower": "tower: tall",
        "a five year old girl": "girl: 5 year old",
        "the other dog": "",
    },
    "counts": {
        "three kittens": "kitten: 3",
        "25 chairs": "chair: 25",
        "one chair": "",
        "two of the boys": "boy: 2",
        "a man with no shoes": "man: without shoes",
    },
    "compounds": {
        "a teddy bear under a traffic light": "teddy bear, under, traffic light",
        "a trash can stands on the corner": "trash can, stand on, corner",
    },
    "missed verbs": {
        "a man climbs a wall": "man, climb, wall",
        "a woman irons a shirt": "woman, iron, shirt",
        "the boy dismounts": "boy: dismount",
        "a dog that is chasing a ball barks": "dog, chase, ball; dog: bark",
        "he picks up a ball and spins": "he, pick up, ball; he: spin",
        "the woman, who is wearing a dress, dances": "woman, wear, dress; woman: dance",
    },
    "coordination": {
        "a boy and a girl push a cart": "boy, push, cart; girl, push, cart",
        "a waiter carries a cup, a plate and a fork": "waiter, carry, cup; waiter, carry, plate; waiter, carry, fork",
        "a man washes and dries a car": "man, wash, car; man, dry, car",
        "a player kicks the ball and scores a goal": "player, kick, ball; player, score, goal",
        "a man holds a cup and a woman reads a book": "man, hold, cup; woman, read, book",
        "a man in a hat and a woman carry a box": "man, wear, hat; man, carry, box; woman, carry, box",
        "A man smiles. A woman holds a cup.": "man: smile; woman, hold, cup",
    },
    "passives": {
        "the car is washed by a woman": "woman, wash, car",
        "the cake is being cut by a chef": "chef, cut, cake",
        "a roof covered with snow": "snow, cover, roof",
        "a car parked by a tree": "car, park by, tree",
        "a man dressed in a suit": "man, wear, suit",
    },
    "relative clauses": {
        "a boy who wears a helmet rides a bike": "boy, wear, helmet; boy, ride, bike",
        "the guitar which she plays is old": "she, play, guitar; guitar: old",
        "the bench the man sits on": "man, sit on, bench",
        "a woman whose hat is red sits": "woman, have, hat; hat: red; woman: sit",
    },
    "participles and infinitives": {
        "a girl in a coat holding a kite": "girl, wear, coat; girl, hold, kite",
        "a man talks to a woman holding a baby": "man, talk to, woman; woman, hold, baby",
        "wearing a hat, a man walks a dog": "man, wear, hat; man, walk, dog",
        "a cat purrs while lying on a sofa": "cat: purr; cat, lie on, sofa",
        "a dog jumps to catch a ball": "dog: jump; dog, catch, ball",
        "a father helps a child ride a bike": "father, help, child; child, ride, bike",
    },
    "copulas": {
        "the towels are wet and dirty": "towel: wet; towel: dirty",
        "the cat is behind the curtain": "cat, behind, curtain",
        "the man is a chef": "man, be, chef",
        "the boy looks happy": "boy: happy",
        "there is a fly in the soup": "fly, in, soup",
        "on the table is a vase": "vase, on, table",
    },
    "negation": {
        "the dog is not black": "dog: not black",
        "a man isn't wearing a helmet": "man, not wear, helmet",
    },
    "absence": {
        "there is no milk in the jug": "",
        "there aren't any cars on the road": "",
        "nobody is riding the bike": "",
        "a room with no windows, doors or chairs": "room: without windows; room: without doors; room: without chairs",
        "a boy without a shirt rides a bike": "boy: without shirt; boy, ride, bike",
        "a cat, not a dog, sits on the mat": "cat, sit on, mat",
        "a no parking sign": "sign: no parking",
    },
    "neither, none and or": {
        "Neither the nurse nor the doctor holds a pen.": "nurse, not hold, pen; doctor, not hold, pen",
        "none of the children wear helmets": "child, not wear, helmet",
        "the girl neither smiles nor waves": "girl: not smile; girl: not wave",
        "the woman does not wear a hat or carry a bag": "woman, not wear, hat; woman, not carry, bag",
    },
    "lost apostrophes": {
        "the boy didn t kick the ball": "boy, not kick, ball",
        "a man cant lift the box": "man, not lift, box",
        "a girl holds the man s hand": "girl, hold, hand; man, have, hand",
    },
    "comparisons": {
        "the dog is much bigger than the cat": "dog, bigger than, cat",
        "the sofa is more colorful than the rug": "sofa, more colorful than, rug",
        "the boy runs faster than the girl": "boy, run faster than, girl",
        "the fence is as tall as the shed": "fence, as tall as, shed",
        "there are more apples than pears": "apple, more than, pear",
        "more than ten people": "people: 10",
    },
    "attributes of two words": {
        "a blue eyed baby": "baby: blue eyed",
        "a three legged stool": "stool: 3 legged",
        "a heart shaped cake": "cake: heart shaped",
        "a man headed to the store": "man, head to, store",
    },
    "requests": {
        "a coach orders the players to lift weights": "coach, order, player; player, lift, weight",
        "a boy asks a robot to water the plants": "boy, ask, robot; robot, water, plant",
        "a guard tells a driver not to open the door": "guard, tell, driver; driver, not open, door",
        "a chef shows a boy how to peel a potato": "chef, show, boy; boy, peel, potato",
    },
    "instructions": {
        "add salt, pepper and minced garlic to the pot and stir": (
            "garlic: minced; salt, to, pot; pepper, to, pot; garlic, to, pot"
        ),
        "heat oil in a pan": "oil, in, pan",
        "brush melted butter over the rolls": "butter: melted; butter, over, roll",
        "2. In a bowl, gently fold the cream into the batter.": "cream, into, batter",
        "Pick up the key and drop it into the drawer.": "key, into, drawer",
        "boil the eggs for 5 minutes": "minute: 5",
    },
    "captions that open like instructions": {
        "place mat on a table": "place mat, on, table",
        "brown dog on a sofa": "dog: brown; dog, on, sofa",
    },
    "prompts": {
        "a fox eating a berry, watercolor, soft colors, 4k, by jane doe": "fox, eat, berry",
        "masterpiece, best quality, a girl holding an umbrella, rain": "girl, hold, umbrella",
        "a cat on a roof in the style of monet --ar 16:9": "cat, on, roof",
        "a wall with posters, art, and a clock": "wall, with, poster; wall, with, art; wall, with, clock",
    },
    "phrases that stand alone": {
        "a woman reading a book, a cat on her lap": "woman, read, book; cat, on, lap; woman, have, lap",
        "a knight on a horse, a flag behind him, crossing a bridge": (
            "knight, on, horse; flag, behind, knight; knight, cross, bridge"
        ),
        "a table with apples, pears, plums": "table, with, apple; table, with, pear; table, with, plum",
    },
    "parallel phrases": {
        "a cup on a table and a book on a shelf": "cup, on, table; book, on, shelf",
        "a player in blue and a referee in yellow": "player, in, blue; referee, in, yellow",
    },
    "inversion": {"above the sink hangs a mirror": "mirror, above, sink"},
    "possessives": {
        "the girl's bicycle": "girl, have, bicycle",
        "the players' helmets": "player, have, helmet",
        "the man’s dog’s leash": "man, have, dog; dog, have, leash",
        "a woman brushes her hair": "woman, brush, hair; woman, have, hair",
        "a man and his dog": "man, have, dog",
        "his hat": "he, have, hat",
    },
    "of": {
        "the roof of the house": "house, have, roof",
        "a glass of wine": "wine, in, glass",
        "a photo of a horse": "photo, of, horse",
        "a group of hikers cross a bridge": "hiker: group of; hiker, cross, bridge",
        "a herd of cows graze in a field": "cow, graze in, field",
        "a slice of bread": "bread: slice",
    },
    "phrasal verbs": {
        "she puts on a coat": "she, put on, coat",
        "she turns the lamp off": "she, turn off, lamp",
        "a man sits down on a stool": "man, sit on, stool",
        "he stands up": "he: stand up",
    },
    "prepositions": {
        "a bird perches on top of a pole": "bird, perch on top of, pole",
        "a bird atop a pole": "bird, on top of, pole",
        "a boat on the far side of the lake": "boat, on side of, lake",
        "a box beneath a desk": "box, under, desk",
        "in the kitchen, a man cooks pasta": "man, in, kitchen; man, cook, pasta",
        "a woman dives from a board into the pool": "woman, dive from, board; woman, dive into, pool",
        "a man in a hat on a bench": "man, wear, hat; man, on, bench",
        "a man with a hat on": "man, wear, hat",
        "a cake with a candle on top": "candle, on top of, cake",
    },
    "two objects": {"a man gives a dog a bone": "man, give, bone; man, give to, dog"},
    "pronouns": {
        "they throw it": "they, throw, it",
        "a woman hugs him": "woman, hug, he",
        "a plate with food on it": "plate, with, food; food, on, plate",
        "two dogs chase each other": "dog: 2; dog, chase, dog",
    },
    "framing": {
        "we see two men lifting weights": "man: 2; man, lift, weight",
        "The picture shows a man in a garage, repairing a bike.": "man, in, garage; man, repair, bike",
        "In this image, a cat sleeps on a sofa.": "cat, sleep on, sofa",
        "a woman is shown brushing a horse": "woman, brush, horse",
        "a girl can be seen jumping over a rope": "girl, jump over, rope",
        "a man is seen in a gym": "man, in, gym",
        "the girl starts to paint the wall": "girl, paint, wall",
        "a man continues mowing the lawn": "man, mow, lawn",
        "a boy is about to kick a ball": "boy, kick, ball",
    },
}


def facts(graph):
    return {(": " if len(parts) == 2 else ", ").join(parts) for parts in graph.tuples() if len(parts) > 1}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [pytest.param(*case, id=f"{rule}: {case[0]}") for rule, cases in CASES.items() for case in cases.items()],
)
def test_rule(sentence, expected):
    assert facts(parse(sentence)) == set(filter(None, expected.split("; ")))


def test_letter_case_changes_nothing():
    sentences = [sentence for cases in CASES.values() for sentence in cases]
    shouted = parse([sentence.upper() for sentence in sentences])
    assert [graph.tuples() for graph in shouted] == [graph.tuples() for graph in parse(sentences)]


@pytest.mark.parametrize(
    ("sentence", "objects"),
    [
        ("We see a girl", ["girl"]),
        ("A boat in front of a pier", ["boat", "pier"]),
        ("A man raises his arms", ["man", "his", "arms"]),
        ("Lots of birds", ["birds"]),
        ("she won t shirts", ["she", "shirts"]),
        ("roll of paper", ["roll", "paper"]),
        ("Slice the onion and season with salt", ["onion", "salt"]),
        ("There is no milk in the jug", ["jug"]),
        ("a castle, oil painting, highly detailed, trending on artstation", ["castle"]),
    ],
)
def test_what_is_an_object(sentence, objects):
    assert [item.text for item in parse(sentence).objects] == objects


def test_english_nouns_are_not_taken_for_latin_plurals():
    graph = parse("a dive near graffiti and lenses")
    assert [item.label for item in graph.objects] == ["dive", "graffiti", "lens"]


def test_labels_are_lemmas():
    graph = parse("Children in glasses throw knives, leaves and T-shirts")
    assert [item.label for item in graph.objects] == ["child", "glasses", "knife", "leaf", "t-shirt"]
