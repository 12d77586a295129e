"""Word classes. A word that is not here can still name a person, thing or container on its own."""

import re
import unicodedata

from doxa.simulator.text import vocabulary as bank


def _words(text: str, *phrases: list[str]) -> frozenset[str]:
    heads = (phrase.casefold().split()[-1] for group in phrases for phrase in group)
    return frozenset(text.split()).union(heads)


FEMALE = _words(
    """abigail alice amelia amy ann anna anne aria ava beth betty carol charlotte chloe claire diana elena
    elizabeth ella emily emma eva eve evelyn granny grandma hannah helen isabella isla jane jenny jessica jill
    julia karen kate laura lena lily linda lisa lucy maria mary maya mia mila mom mum olivia priya rachel sally
    beverly carly cecily everly kimberly sara sarah sofia sophia sophie sue susan zoe zoë mrs ms miss aunt""",
    [name for name in bank.WOMEN if " " not in name],
)
MALE = _words(
    """adam aiden alexander andrew ben benjamin bob brian dad dan daniel dave david ed eric ethan fred george
    grandpa harry henry jack jackson jacob james jim joe john jose josé juan kevin leo liam lucas luke mason
    matt max maxi michael mike nathan nick noah oliver owen paul peter richard robert steve tim tom will
    william mr uncle""",
    [name for name in bank.MEN if " " not in name],
)
NAMES = FEMALE | MALE
ROLES = _words(
    """assistant babysitter baker barista butler caretaker cashier chef cleaner clerk coach cook courier
    gardener guard housekeeper janitor landlord librarian maid manager mechanic nanny neighbor neighbour nurse
    plumber postman receptionist secretary teacher thief waiter waitress"""
)
RELATIVES = _words(
    """aunt boss boyfriend brother colleague cousin dad daughter father flatmate friend girlfriend grandfather grandma
    grandmother grandpa husband mom mother mum nephew niece parents partner roommate sister son uncle wife"""
)
CONTAINERS = _words(
    """basket bathtub bottle box bucket car closet coat container crate cupboard drawer envelope flowerpot
    jacket pantry pocket refrigerator suitcase trash wallet""",
    bank.CONTAINERS,
)
SURFACES = _words("board mantel pillow seat sill stove", bank.SURFACES)
THINGS = _words(
    """apple apples banana bar bear bread candy cap card chocolate chocolates cookies glove gloves hat key keys
    laptop letter marble marbles milk money note orange pen phone popcorn purse scarf shirt shoe shoes sock socks
    sweets tea toy toys watch""",
    bank.THINGS,
)
ROOMS = _words(
    """attic bank basement beach cafe cellar church class crawlspace den garage garden hall hallway home house
    kitchen laundry lounge market office park patio playground porch school staircase store study supermarket
    town yard""",
    bank.ROOMS,
)
BUILDINGS = _words("apartment building flat home house")
DOMESTIC = BUILDINGS | _words(
    "attic basement bathroom bedroom cellar den garage garden hall hallway kitchen lounge playroom porch study yard"
)
OUTDOORS = _words("balcony beach courtyard garden orchard park patio playground porch terrace veranda yard")
_FURNISHED = _words("attic basement bathroom bedroom cellar classroom garage hall hallway kitchen office shed study")
"""Rooms that lend their name to what stands in them. A gym bag can be anywhere."""
_FIXTURES = {
    fixture: rooms.split()
    for fixtures, rooms in (
        ("dishwasher fridge microwave oven refrigerator stove", "kitchen room"),
        ("freezer pantry", "basement cellar garage kitchen room"),
        ("bath bathtub shower toilet", "bathroom room"),
        ("bed crib dresser nightstand pillow wardrobe", "bedroom nursery room"),
        ("mailbox", "garden porch yard"),
        ("car", "garage"),
    )
    for fixture in fixtures.split()
}
_POURED = _words("coffee flour honey jam juice milk oil pepper rice salt soap sugar tea water")
STORES = _words("cabinet closet cupboard dresser freezer fridge larder pantry refrigerator wardrobe")
"""They are seldom empty."""
WORN = _words("backpack bag briefcase coat handbag jacket pocket purse rucksack satchel wallet")
"""Holders that may go along with their owner, untold."""
VAGUE = _words(
    """belongings container contents food fruit gift item items jewellery jewelry object objects present snack stuff
    thing things tool toy toys treat treats"""
)
"""Nouns that may be another word for something already mentioned."""
KIN = [_words("mum mom mother mummy mommy mama"), _words("dad daddy father papa"), _words("gran granny grandma")]
NEAR_SYNONYMS = [
    _words("bar candy chocolate chocolates sweets toffee"),
    _words("biscuit cookie cookies"),
    _words("ball marble marbles"),
    _words("card letter note postcard"),
    _words("book diary notebook"),
    _words("cap hat"),
    _words("coin money note"),
    _words("bag handbag purse wallet"),
    _words("flashlight torch"),
    _words("spanner wrench"),
]
MODALS = _words("may will")
"""They are names too."""
ERRANDS = _words("breakfast class dinner lunch school town work")
ANIMALS = _words("cat dog horse monkey mouse rat", bank.ANIMALS)
_LIDLESS = _words(
    """bathtub bottle bowl bucket cauldron crate cup flowerpot jug mug pail pitcher pot saucepan sink tub vase
    wheelbarrow"""
)
WRAPPERS = _words("can carton case envelope flask folder lunchbox packet parcel pouch purse tube wallet")
"""Containers that go by the name of what is in them."""
OBJECTS = CONTAINERS | SURFACES | THINGS
NOUNS = OBJECTS | ROOMS

NEVER_IN_A_NAME = _words(
    """a about above across after again all almost along already also although always an and another any anybody
    anyone anything apparently are around as at away back be because been before behind below beside between both
    but by can could did do does down during each either else even ever every everybody everyone everything
    except few first for from had half has have he her here herself him himself his how i if imagine in inside
    instead into is it its itself just last later least less many maybe me meanwhile might more most much must my
    near nearly neither never next no nobody none nor not nothing now of off on once one only onto or other
    others our out outside over people perhaps please possibly previously probably rarely same second seldom
    several she should since so some somebody someone something sometimes somewhere soon still such suppose than
    that the their them then there these they third this those though three through to today together tomorrow
    too two under unless until up upon us usually very was we were what when where whether which while who whom
    whose why with within without would yesterday yet you your earlier often afterwards anyhow anyway beforehand
    cannot downstairs elsewhere formerly however indoors nevertheless no-one noone nowhere otherwise ought outdoors
    overnight shall somehow someday tonight upstairs whoever monday tuesday wednesday thursday friday saturday
    ago whenever wherever"""
)
"""Function words. They carry the negations, conditions and times that must stop the reader."""

NOT_MODELLED = _words(
    """air background blindfold code competition contest corner dark distance dream ears eyes face fake film
    front game glass hand hands head imaginary imagination left lights middle mind mirror movie open password
    picture pretend process race rest right see-through side sight story thought thoughts clear transparent
    view way window wrong dreams empty copy replica original memory mouth stomach fire plan nose neck forehead
    afternoon evening meantime moment morning night past future end beginning sleep hurry rush panic whim flash instant
    daze fit huff rage trance attempt occasion pretext lot place spot location position argument conversation data
    debate details discussion draw fray lottery number raffle tournament mood
    nightmare fantasy daydream vision simulation sly quiet dare hunch impulse jiffy heartbeat minute hour day week
    weekend sunday coma passcode fragile urgent invisible translucent crystal perspex plexiglass acrylic mesh lidless
    uncovered opened aquarium fishbowl cage hypothetical nonexistent supposed"""
)
"""Nouns and modifiers that are no ordinary place or thing, or that change what can be seen."""

_PLACES_ALL_THE_SAME = _words("facility reception residence section station university vanity workstation")

IRREGULAR = {
    "bring": "brought", "come": "came", "do": "did", "drive": "drove", "drop": "dropped", "fall": "fell",
    "find": "found", "get": "got", "give": "gave", "grab": "grabbed",
    "go": "went", "have": "had", "hear": "heard", "hide": "hid", "hold": "held",
    "hum": "hummed", "keep": "kept", "leave": "left", "lose": "lost", "make": "made", "nod": "nodded",
    "overhear": "overheard", "pay": "paid", "put": "put", "read": "read", "run": "ran", "say": "said",
    "see": "saw", "set": "set", "shut": "shut", "sit": "sat", "slip": "slipped", "step": "stepped",
    "take": "took", "tell": "told", "think": "thought", "transfer": "transferred", "wake": "woke",
}  # fmt: skip


def inflections(verb: str) -> list[str]:
    """The base, third-person and simple past forms."""
    stem = verb[:-1] + "i" if verb.endswith("y") and verb[-2] not in "aeiou" else verb
    third = stem + ("es" if stem != verb or verb.endswith(("s", "sh", "ch", "o")) else "s")
    return [verb, "has" if verb == "have" else third, IRREGULAR.get(verb) or stem.removesuffix("e") + "ed"]


def head(noun: str) -> str:
    return noun.casefold().replace("_", " ").split()[-1]


def is_adverb(word: str) -> bool:
    """By its ending. Sally and Kimberly are names."""
    pet_name = word.endswith("lly") and len(word) <= 6 and word not in ("really", "wholly")
    return word.endswith("ly") and not pet_name and word not in NAMES


def is_abstract(noun: str) -> bool:
    """By its ending: "in her absence" is no place."""
    return bool(re.search(r"(?:tion|ness|ity|ism|[^f]ence)$", head(noun))) and head(noun) not in _PLACES_ALL_THE_SAME


def may_be_a_substance(noun: str) -> bool:
    """It is no plural, and no known thing."""
    return not head(noun).endswith("s") and head(noun) not in OBJECTS - _POURED


def is_disguised(word: str) -> bool:
    """Whether it only looks like a plain word, by mixing alphabets or by using styled letters."""
    if word.isascii():
        return False
    alphabets = {unicodedata.name(letter, "").partition(" ")[0] for letter in word if letter.isalpha()}
    return not unicodedata.is_normalized("NFKC", word) or ("LATIN" in alphabets and len(alphabets - {"MODIFIER"}) > 1)


def is_past(verb: str) -> bool:
    """False for "put" and "read", which may be either tense."""
    return verb in ("was", "were") or verb.endswith("ed") or (verb in IRREGULAR.values() and verb not in IRREGULAR)


def belongs_elsewhere(holder: str, room: str) -> bool:
    """Whether the name suggests another room, as "bedroom drawer" does in the kitchen."""
    if is_room(holder):
        return False
    if head(holder) in _FIXTURES:
        return head(room) not in _FIXTURES[head(holder)]
    return any(word in _FURNISHED and word not in room.split() for word in holder.casefold().split()[:-1])


def conceals(holder: str) -> bool:
    """Whether it is known to hide what is in it."""
    return head(holder) in CONTAINERS - _LIDLESS and "open" not in holder.split()


def is_room(noun: str) -> bool:
    return head(noun) in ROOMS or (head(noun).endswith("room") and head(noun) not in ("broom", "mushroom"))
