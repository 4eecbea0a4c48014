"""The word lists that the rules go by. Nouns and verbs are listed by lemma."""

from graph_builders.language.noun_classes import is_a


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Function words

DETERMINERS = word_set(
    "a an the this these those some any each every another both all either no many several few various multiple "
    "numerous much more most such lots neither none"
)
STANDS_ALONE = word_set("another this these those some several both one other others")
PRONOUNS = {
    form: forms.split()[0]
    for forms in (
        "i me my myself",
        "you your yourself yourselves",
        "he him his himself",
        "she her hers herself",
        "it its itself",
        "we us our ourselves",
        "they them their theirs themselves",
        *word_set("someone somebody something everyone everybody everything anyone anything nobody nothing"),
    )
    for form in forms.split()
}
SUBJECT_PRONOUNS = word_set("i he she we they")
POSSESSIVES = word_set("my your his her its our their")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())} | {"twenty": "20"}
BE = word_set("be am is are was were been being 're 'm")
MODALS = word_set("can could will would may might must shall should ca wo 'll 'd 've")
CONJUNCTIONS = word_set("and or but yet & / + plus nor")
SUBORDINATORS = word_set("while whilst when because where if so how why what although though whether whereas")
INTERJECTIONS = word_set("hello hi hey oh wow yes yeah ok okay please")
RELATIVES = word_set("who whom which that whose")
ADVERBS = word_set(
    "then also again very just still together now too here almost really quite already always often sometimes even "
    "away soon first finally twice once rather somewhat alone apart forth afterwards meanwhile however perhaps maybe "
    "otherwise therefore thus instead else aside further"
)
LOOSE_ADVERBS = word_set(
    "back next right well high low fast hard later long close far straight upside ahead home overhead outdoors indoors "
    "overall likely"
)
ADVERBIALS = frozenset(
    tuple(form.split())
    for form in (
        *("back and forth", "up and down", "side by side", "side to side", "from side to side", "over and over"),
        *(
            "as well",
            "at once",
            "at least",
            "at most",
            "in order",
            "not only",
            "not just",
            "here and there",
            "of course",
            "one by one",
            "several times",
            "many times",
            "multiple times",
            "several more times",
        ),
    )
)
PREPOSITIONS = word_set(
    "aboard about above across after against along alongside amid amidst among amongst around as at atop before "
    "behind below beneath beside besides between beyond by down during for from in inside into like near nearby of "
    "off on onto opposite out outside over past through throughout thru to toward towards under underneath until up "
    "upon via with within without than despite except unlike"
)
# These can also follow a determiner, as nouns or adjectives.
NOMINAL_PREPOSITIONS = word_set("inside outside opposite past near nearby down up above like")
PARTICLES = word_set("up down out off over on")
# These go with a verb, where there is one. The first list does so even past its object.
PURPOSES = word_set("with for to during after until")
VERBAL_PREPOSITIONS = PURPOSES | word_set("into onto from toward towards through across past down up off") | {"out of"}

# Prepositions of several words, and one name for those that mean the same.
PREPOSITION_NAMES = {
    tuple(form.split()): name
    for name, forms in {
        "next to": "next to",
        "close to": "close to",
        "adjacent to": "adjacent to",
        "across from": "across from",
        "away from": "away from",
        "ahead of": "ahead of",
        "out of": "out of",
        "to the left of": "left of",
        "to the right of": "right of",
        "off": "off of",
        "on top of": "atop, on top, ontop of, ontop",
        "in front of": "in front, infront of, infront",
        "under": "below, beneath, underneath",
        "between": "in between",
        "opposite": "opposite of, opposite to",
        "inside": "inside of",
        "outside": "outside of",
        "beside": "beside of, besides",
        "alongside": "along side of, along side, alongside of",
        "near": "near to, near by, nearby",
        "over": "all over",
        "on": "upon",
        "onto": "on to",
        "among": "amongst",
        "through": "thru",
        "with": "along with, together with",
        "have": "full of",
        "like": "such as",
        "except": "except for",
        "instead of": "instead of, rather than",
    }.items()
    for form in forms.split(", ")
}
# "on the far side of" and its kind name a place, not an object.
PLACES = word_set("top side sides front back middle heart midst edge bottom center centre end corner rear left right")
PLACE_PREPOSITIONS = {"top": "on", "side": "on", "bottom": "on", "edge": "on", "front": "in"}
PLACE_QUALIFIERS = word_set("the a one far other either both each left right very opposite")

# Nouns

PEOPLE = word_set(
    "man woman person people boy girl child kid baby toddler infant lady guy gentleman adult teenager teen youth male "
    "female player skier snowboarder surfer skateboarder skater rider biker cyclist bicyclist driver athlete gymnast "
    "wrestler dancer runner swimmer diver climber hiker batter catcher pitcher umpire referee coach goalie worker chef "
    "cook officer policeman soldier doctor nurse teacher student instructor musician singer drummer performer artist "
    "vendor customer passenger pedestrian spectator onlooker tourist mother father mom dad parent son daughter brother "
    "sister friend bride groom couple family crowd audience team group band host reporter opponent partner cowboy "
    "fisherman sailor striker pilot guard knight king queen individual others someone somebody everyone i you he she "
    "we they"
)
_NOT_PEOPLE = word_set("bleacher colored fry maker miss holder peer")  # WordNet lists a person first
PLURALS = word_set("people cattle couple crowd family group team pair")
ANIMALS = word_set(
    "animal dog puppy cat kitten horse pony cow calf bull sheep lamb goat pig bird duck goose seagull pigeon elephant "
    "giraffe zebra bear monkey camel deer lion tiger rabbit squirrel fish retriever terrier poodle greyhound"
)
ANIMATE = PEOPLE | ANIMALS
MALE = word_set("man boy guy gentleman male father dad son brother groom")
FEMALE = word_set("woman girl lady female mother mom daughter sister bride")
CLOTHES = word_set(
    "shirt t-shirt tshirt jacket coat sweater sweatshirt hoodie vest blouse top dress skirt suit wetsuit swimsuit "
    "bikini uniform outfit costume clothes clothing attire gear jersey pants jeans shorts trunk hat cap helmet scarf "
    "tie glove shoe boot sock glasses sunglasses goggles apron robe gown pajamas leotard overalls"
)
# "a group of people" is about the people. The first list stays on as an attribute, and the second only counts.
PORTIONS = word_set("group piece slice patch part")
QUANTITIES = word_set(
    "bouquet bunch lot pair couple row set stack pile herd flock crowd cluster series number variety assortment "
    "collection kind type sort body plenty bit ton dozen hundred thousand handful bundle clump grove array amount pack "
    "trio"
)
CONTAINERS = word_set(
    "cup glass mug bottle jar can bowl plate tray dish pot pan box bag basket bucket vase container carton crate "
    "pitcher platter tub tube"
)
DEPICTIONS = word_set(
    "portrait illustration sketch picture photo photograph image shot clip video view scene painting drawing statue "
    "game close-up"
)
PICTURES = word_set(
    "image picture photo photograph video clip footage scene shot snapshot screenshot frame illustration close-up"
)
DURATIONS = word_set("second minute hour day week weekend month year while")
COLOURS = word_set("black white red green blue yellow orange pink purple brown gray grey tan beige gold silver")
EMPTY_MODIFIERS = word_set("other same own different")
CONTRASTS = word_set("another other different second third fourth next")
# These make one attribute with the word before them: "brown haired", "three legged", "heart shaped".
BODIED = word_set(
    "haired eyed skinned faced headed bearded nosed eared necked chested breasted bellied legged footed handed tailed "
    "winged horned furred sleeved heeled brimmed rimmed framed wheeled sided leaved leafed roofed walled aged toned"
)
LIKENED = word_set("colored coloured shaped sized themed flavored flavoured")

# Verbs

# "begins to play" and "keeps playing" are about playing.
PHASES = word_set("begin start continue keep proceed try attempt appear seem prepare finish stop resume go get")
SHOWN = word_set("seen shown pictured displayed depicted")
# In "helps a child ride", the child rides.
CONTROLS = word_set("help let make watch see show have get wait hear")
# In "asks a child to sing", the child sings.
REQUESTS = word_set(
    "advise allow ask assist beckon beg cause challenge coach coax command convince dare direct enable encourage "
    "expect force help instruct invite motion order permit persuade prompt remind request signal teach tell train urge "
    "want warn"
)
SHOWS = word_set("show feature depict capture present display portray contain showcase illustrate reveal")
REPORTS = word_set("suggest indicate imply seem appear say think mean ensure")  # these take a clause
POSTURES = word_set("stand sit lie lay hang rest rise loom stretch run grow perch float")
# "covered in snow": the snow covers.
SPREADS = word_set("cover surround line")
WEARS = word_set("dress clothe")
SAME_PARTICIPLE = word_set("cut put set hit shut spread split cast hurt run read")
# "parked by a tree" says where, and not who parked.
PLACINGS = word_set("park place seat locate position set situate dock moor plant gather sit stand")
LINKING = word_set("look seem appear become get turn remain stay paint color colour")
GIVES = word_set("give hand show throw pass offer bring feed serve toss teach")
INTRANSITIVE = word_set(
    "sit stand walk run smile laugh talk speak jump dance lie lay sleep kneel crouch pose look turn stop pause come go "
    "fall wait swim spin lean bend return appear cheer clap land move leave start begin continue"
    " dismount bark"
)


def is_person(label: str) -> bool:
    noun = label.rpartition(" ")[2]
    return noun in PEOPLE or (is_a(noun, "person") and noun not in _NOT_PEOPLE)


def is_animate(label: str) -> bool:
    noun = label.rpartition(" ")[2]
    return noun in ANIMALS or is_person(noun) or is_a(noun, "animal")
