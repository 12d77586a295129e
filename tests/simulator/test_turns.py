import pytest

from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.text.turns import Turn, turns


def laid_out(text):
    return turns(split_sentences(text))


@pytest.mark.parametrize(
    "line",
    [
        "{}: ",
        "[12/03/2024, 18:02:11] {}: ",
        "12/03/2024, 18:02 - {}: ",
        "2:01 PM {}: ",
        "[21:03] <{}> ",
        "{}  9:14 AM\n",
        "{} — Today at 7:41 PM\n",
        "{} 0:41:10\n",
        "{} (aside): ",
    ],
)
def test_a_turn_lasts_until_the_next(line):
    text = f"{line.format('Ida')}It is at six. Come early.\n\n{line.format('Ulf')}Fine."
    speakers = [turn.speaker for turn in laid_out(text)]
    assert speakers[-1] == "Ulf" and speakers[:2] == ["Ida", "Ida"] and set(speakers) == {"Ida", "Ulf"}


def test_a_play_with_exits_and_entrances():
    found = laid_out("IDA. It is gone.\n\n[Exit Ida.]\n\nULF. Good.\n\nEnter Vera and Ida.")
    assert [turn.speaker for turn in found if turn.speaker] == ["IDA", "IDA", "ULF", "ULF"]
    assert Turn(leaving="Ida") in found and found[-1] == Turn(joining="Vera and Ida")


def test_leaving_a_chat_differs_from_leaving_a_thing():
    found = laid_out("Ida: Bad news. Ulf left his keys.\nUlf left the chat\nVera: oh\nIda added Ulf")
    assert found == [Turn("Ida"), Turn("Ida"), Turn(leaving="Ulf"), Turn("Vera"), Turn(joining="Ulf")]


def test_mail_goes_to_its_own_headers_and_not_to_those_that_it_forwards():
    first = "From: Ida\nTo: Ulf\nCc: Vera\nBcc: Omar\nSubject: Keys\n\nThey are in the jar.\n\n"
    second = "From: Ulf\nTo: Noor\nSubject: Fwd: Keys\n\n--- Forwarded message ---\n\n"
    found = laid_out(first + second + first)
    assert found[5] == Turn("Ida", "Ulf Vera", "Omar")
    assert found[-1] == Turn("Ulf", "Noor")


def test_prose_has_no_turns():
    assert set(laid_out("Ida had one rule: no cake. Ulf left. At 10:30 Vera came in.")) == {Turn()}
