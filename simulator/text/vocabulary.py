"""Model-written names and nouns for simulated stories. None is a name or noun of Hi-ToM or ToMi."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

Split = Literal["train", "held-out"]


def _phrases(text: str) -> list[str]:
    return [phrase.replace("+", " ") for phrase in text.split()]


WOMEN = _phrases("""
    Adaeze Agnes Aiko Aisha Alba Amara Anika Astrid Beatriz Bianca Bridget Camille Carmen Celeste Chiara
    Clara Dalia Daphne Deepa Delia Dora Edith Eleni Elif Elsa Esther Farah Fatima Fiona Freya Gemma Gita
    Greta Hana Heidi Helga Imani Ines Ingrid Irene Ivy Jamila Joan Judith Keiko Khadija Lara Leila Lucia
    Mabel Maeve Marta Mei Miriam Nadia Naomi Nina Noor Odile Olga Paloma Petra Pilar Renée Rhoda Rosa Ruth
    Sanaa Selma Sigrid Sunita Tamar Tess Thandi Ursula Vera Wanda Ximena Yara Yolanda Zainab Zofia Grace
    Rose Daisy Hazel Megan Paula Wendy Brenda Gloria Dr.+Mbeki Mrs.+Novak Ms.+Tanaka Mrs.+Hughes
""")
MEN = _phrases("""
    Abdul Ahmed Akira Anders André Arjun Arthur Bashir Bilal Boris Bruno Carlos Cedric Chidi Colin Dario
    Dmitri Duncan Edgar Emeka Enzo Farid Felix Fergus Gareth Goran Gustav Hamid Hans Hiro Hugo Ibrahim Igor
    Ivan Jamal Javier Jonas Kenji Kofi Kwame Lars Leon Lorenzo Malik Marco Mateo Milan Nikos Nils Omar Oscar
    Pablo Pavel Pedro Quentin Rafael Rahul Ravi Rolf Rupert Samir Sanjay Søren Stefan Tariq Theo Tobias Umar
    Victor Walter Wei Xavier Yusuf Zoltan Frank Mark Bill Ned Gus Ray Howard Neil Roger Dr.+Silva Mr.+Haddad
    Mr.+Kowalski Prof.+Lind
""")
THINGS = _phrases("""
    acorn almond apricot avocado badge bagel ball balloon battery bead bell biscuit book bookmark bracelet
    brooch brush button cake calculator camera candle chalk charger cheese chestnut coin comb compass cookie
    crayon diary doll domino doughnut drum earring eraser feather fig flashlight flute fork ginger hammer
    harmonica honey kite kiwi ladle leek locket magnet mango map medal mitten muffin napkin necklace notebook
    olive papaya parsnip passport pebble pencil photo postcard pretzel puppet puzzle quince receipt remote
    ribbon ring robot ruler sandwich screwdriver seashell soap spanner sponge spoon stamp stapler sticker
    tape thimble ticket toffee toothbrush torch towel trophy tweezers umbrella walnut whistle wrench yarn
    yo-yo zucchini rice flour sugar coffee salt pasta raisins lentils scissors earbuds sandals noodles buttons
    toy+car teddy+bear tennis+ball library+card train+ticket rubber+duck silver+spoon gold+ring old+map
    paint+brush birthday+card bus+pass chess+piece hair+clip
""")
CONTAINERS = _phrases("""
    backpack barrel bin bowl briefcase cabinet caddy can canister carton case casket cauldron chest cooler
    crock dishwasher dresser flask folder freezer fridge hamper handbag jar jug kettle locker lunchbox
    mailbox microwave mug oven packet pail parcel pitcher pot pouch purse rucksack sack safe satchel saucepan
    shoebox sideboard sink teapot tin toolbox tote trunk tub tube urn vase wardrobe wheelbarrow bag cup
    cookie+jar toy+chest filing+cabinet paper+bag laundry+hamper biscuit+tin tool+kit pencil+case gym+bag
    sewing+kit flower+pot wooden+trunk
""")
SURFACES = _phrases("""
    armchair bed bench bookshelf carpet chair couch counter countertop cushion desk doormat floor ledge
    mantelpiece mat nightstand piano plate rack rug shelf sofa stool table tray windowsill workbench worktop
    coffee+table top+shelf side+table kitchen+counter
""")
ROOMS = _phrases("""
    annex atrium auditorium bakery balcony ballroom barn boathouse cabin cafeteria canteen chapel classroom
    clinic cloakroom conservatory corridor courtyard dormitory foyer gallery greenhouse gym hangar lab library
    lobby loft museum nursery orchard parlour pavilion scullery shed shop stable stairwell storeroom studio
    terrace theatre veranda vestibule ward warehouse music+room staff+room guest+room reading+room
    boiler+room art+studio side+porch great+hall common+room utility+room
""")
MODIFIERS = _phrases("black white yellow purple grey brown pink small large old new tall round plastic metal")
ANIMALS = _phrases("bird beetle butterfly fox frog goat lizard moth owl pigeon rabbit spider squirrel swan")


@dataclass(frozen=True, slots=True)
class Bank:
    women: list[str]
    men: list[str]
    things: list[str]
    containers: list[str]
    surfaces: list[str]
    rooms: list[str]


@cache
def bank(split: Split) -> Bank:
    """Every sixth word is kept for held-out stories."""
    lists = (WOMEN, MEN, THINGS, CONTAINERS, SURFACES, ROOMS)
    return Bank(*([w for i, w in enumerate(words) if (i % 6 == 0) == (split == "held-out")] for words in lists))
