import json
from dataclasses import replace

import pytest

from doxa.agent.models.pool import Role
from doxa.simulator import InputError, Problem
from doxa.simulator.accounts import Account, News, Sort, Standing, Uptake
from doxa.simulator.amending import amended
from doxa.simulator.belief import explanation
from doxa.simulator.belief.explanation import BeliefGrid, changed_beliefs
from doxa.simulator.estimates import Estimate
from doxa.simulator.glosses import estimated_glosses, simulated_glosses
from doxa.simulator.supposition import corrected, supposed
from doxa.simulator.text.sentences import is_english
from doxa.simulator.world.simulator import simulate

STEPS = ["Ida left the key in the box.", "Off she went.", "Her uncle hid it in the jar.", "He rang Vera."]
IN_BOX = News("box", Standing.REAL, 0, {"Ida": Uptake(Role.OPEN, 0), "her uncle": Uptake(Role.OPEN, 0)})
IN_JAR = News("jar", Standing.REAL, 2, {"her uncle": Uptake(Role.OPEN, 2), "Vera": Uptake(Role.OPEN, 3)})
ESTIMATE = Estimate(Account(4, (IN_BOX, IN_JAR)), ("Ida", "her uncle", "Vera"), ("Ida",))


def finals(estimate):
    chains = [(), ("Ida",), ("her uncle", "Ida"), ("Vera",)]
    return " ".join(estimate.account.beliefs(chain)[-1] or "?" for chain in chains)


@pytest.mark.parametrize(
    ("changes", "answers"),
    [
        ({}, ["box"] * 4),
        ({"sort": Sort.KNOWS}, ["yes", "yes", "no", "no"]),
        ({"sort": Sort.WHETHER, "about": ("jar",), "chain": ("Vera",)}, ["no", "no", "no", "yes"]),
        ({"sort": Sort.FIRST, "chain": ()}, ["box"] * 4),
        ({"sort": Sort.WHO_KNOWS}, ["Ida and her uncle"] * 2 + ["her uncle", "her uncle and Vera"]),
    ],
)
def test_each_sort_of_question(changes, answers):
    estimate = replace(ESTIMATE, **changes)
    assert estimate.answers() == answers
    assert Estimate.from_json(json.loads(json.dumps(estimate.to_json()))) == estimate


@pytest.mark.parametrize(
    ("supposition", "expected"),
    [
        ("Ida had stayed", "jar jar jar jar"),
        ("she hadn't left", "jar jar jar jar"),
        ("Ida had been watching through the window", "jar jar box jar"),
        ("Ida had been told", "jar jar jar jar"),
        ("her uncle had told Ida", "jar jar jar jar"),
        ("the uncle had not moved it", "box box box ?"),
        ("her uncle had put it in the tin instead", "tin box box tin"),
        ("her uncle hadn't rung", "jar box box ?"),
        ("Vera had not been told", "jar box box ?"),
    ],
)
def test_suppositions(supposition, expected):
    assert finals(amended(ESTIMATE, supposed(supposition))) == expected


@pytest.mark.parametrize(
    ("step", "words", "expected"),
    [
        (2, "Ida saw it", "jar jar jar jar"),
        (3, "Vera missed it", "jar box box ?"),
        (2, "no change", "box box box ?"),
        (2, "the flour bin", "flour bin box box flour bin"),
        (3, "shed", "shed box box jar"),
    ],
)
def test_corrections(step, words, expected):
    assert finals(amended(ESTIMATE, corrected(words, step))) == expected


def test_a_label_yields_to_having_looked_even_if_read_later():
    inside = News("nails", Standing.REAL, 0, {"Ida": Uptake(Role.OPEN, 2)})
    label = News("tea", Standing.CLAIM, 1, {"Ida": Uptake(Role.OPEN, 3)})
    assert Account(4, (inside, label)).beliefs(["Ida"]) == [None, None, "nails", "nails"]


def test_what_fits_nothing_is_refused():
    assert supposed("it were Tuesday") is None
    with pytest.raises(InputError, match="Ida, her uncle, Vera"):
        amended(ESTIMATE, supposed("Zed had stayed"))
    with pytest.raises(ValueError, match="no estimate"):
        Estimate.from_json({"steps": 1})


def test_an_estimate_has_the_views_of_a_simulation():
    assert "Ida missed step 3" in explanation(ESTIMATE, STEPS)
    assert BeliefGrid(ESTIMATE).cell(("Ida",), 3).false
    assert ("Ida thinks", "box", "jar") in changed_beliefs(ESTIMATE, amended(ESTIMATE, supposed("Ida had stayed")))
    assert estimated_glosses(ESTIMATE)[2:] == ["really jar, known to her uncle", "jar (step 3) is now known to Vera"]


def test_the_simulators_reading_in_words():
    problem = Problem.from_text("Ida puts the key in the box and leaves. Ulf smiles. Where is the key?")
    glosses = simulated_glosses(simulate(problem).reading.steps)
    assert glosses[0] == "Ida puts the key in the box; Ida out"


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Sally met sa bille dans le panier et sort. Où Sally cherchera-t-elle sa bille?", False),
        ("Maxi legt die Schokolade in den Schrank und geht raus. Wo wird Maxi suchen?", False),
        ("María pone la llave en el cajón. ¿Dónde buscará María la llave?", False),
        ("小明把球放进篮子里,然后离开了。小明会去哪里找球?", False),
        ("Маша кладёт мяч в коробку. Где мяч?", False),
        ("Kasia chowa klucz do szuflady, potem wychodzi. Tomek przenosi klucz do torby. Gdzie Kasia poszuka?", False),
        ("Дима puts the dulce de leche in the café. Where is it?", True),
        ("Juan de la Cruz and El Greco hid la bamba in a box. Where is it?", True),
        ("And Anne?", True),
        ("edit 2: Zoë stays.", True),
        ("Ида?", True),
    ],
)
def test_language(text, english):
    assert is_english(text) == english
