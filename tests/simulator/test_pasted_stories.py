import textwrap
import time

import pytest

from doxa.simulator import solve
from doxa.simulator.synthetic.writer import write_story
from doxa.simulator.text.sentences import split_sentences

STEPS = ["Sally puts the marble in the basket.", "Sally leaves the room.", "Anne moves the marble to the box."]
STORY = " ".join(STEPS)
ONE, TWO, THREE = STEPS


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "title",
    [
        "The Sally-Anne test",
        "Sally and Anne",
        "SALLY AND ANNE",
        "The Lost Marble",
        "The hidden marble",
        "Sally's marble",
        "Sally and the marble",
        "A false-belief task",
        "False belief task 1",
        "Study 2, pilot",
        "Story:",
        "Here is the story:",
        "The Smarties Task",
        "Unexpected transfer task",
        "The Unexpected Transfer",
        "Lost keys",
        "A Morning at Home",
        "# Marbles in the kitchen",
        "# Story 1 - The marble",
        "Story 3: The marble",
        "Title: Sally hides it",
        "Chapter II",
        "# Sally Hides Her Marble",
        "# Where is the marble?",
        "## The *marble* ##",
        "**The marble**",
        "*The marble*",
        "**Story:**",
        "The marble\n==========",
        "# Marbles\n\n## Story",
        "---\ntitle: Marbles\ndate: 2024-01-02\n---",
    ],
)
def test_a_title_is_no_step(title, gap):
    assert split_sentences(title + gap + STORY) == STEPS


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        "Anne hides the key in the jar",
        "Anne hid the key in the jar",
        "Anne and Tom are in the kitchen",
        "Anne leaves",
        "Anne: I have the key",
    ],
)
@pytest.mark.parametrize("marks", ["{}", "# {}", "**{}**"])
def test_a_first_sentence_with_no_full_stop_is_a_step(line, gap, marks):
    assert split_sentences(marks.format(line) + gap + STORY) == [line, *STEPS]


@pytest.mark.parametrize(
    "line",
    [
        "The bell rang",
        "The lights go out",
        "Anne wept",
        "Anne tells a story",
        "Monday morning",
        "The lights dim",
        "The children sleep",
        "Anne's asleep",
        "Enter Anne",
        "ANNE LEAVES",
        "In the kitchen",
        "The next day",
        "The key in the jar",
        "Anne: Hello",
        "[Anne asleep]",
        "Nobody home",
        "Anne and Tom carry the basket",
    ],
)
def test_a_first_line_that_may_be_story_stays(line):
    assert split_sentences(f"{line}\n\n{STORY}") == [line, *STEPS]


def test_a_later_heading_stays_if_it_gives_a_time_or_a_place():
    text = f"## Part 1\n{ONE}\n## The swap\n{TWO}\n## Earlier that day\n## The garden\n{THREE}"
    assert split_sentences(text) == [ONE, TWO, "Earlier that day", "The garden", THREE]


@pytest.mark.parametrize(
    "text",
    [
        "**Sally** puts the *marble* in the __basket__. Sally _leaves_ the room. Anne moves the marble to the `box`.",
        f"> {ONE}\n>\n> Sally leaves\n> the room.\n> > {THREE}",
        f"```text\n{STORY}\n```",
        f"+ {ONE}\n  * {TWO}\n- [x] {THREE}",
        f"1. **{ONE}**\n2. *{TWO}*\n3. {THREE}",
        f"**{ONE}** ***{TWO}*** {THREE}",
        f"Sally puts **the marble\nin the basket**. {TWO}\\\n{THREE}",
        f"Sally puts the marble in the\n**basket.**\n{TWO} {THREE}",
        f"[Sally](https://example.org/a_(b)) puts the marble in the&nbsp;basket. {TWO} {THREE}\n\n![A box](box.png)",
        f"**Story:** {STORY}",
        f"{ONE} *Sally leaves the room* {THREE}",
        f"{ONE}\n---\n{TWO}\n\n* * *\n{THREE}",
    ],
)
def test_markdown_changes_no_sentence(text):
    assert split_sentences(text) == STEPS


@pytest.mark.parametrize(
    "text",
    [
        "The pear is in the green_box and the fig in the red_box.",
        "Ann pays 2*3*4 coins.",
        'She looks in the "___" or the "___".',
        "Ann: bye *leaves the room*",
        "Ann: *whispers* it is in the box",
        "<Ann> it is in the box & not the jar",
        "<Ann> bye *leaves the room*",
        "[Ann leaves](quietly)",
        "It is in the ~~box~~ jar.",
        "#1 is in the box.",
        "The marble",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert split_sentences(text) == [text]


def test_chat_lines_and_stage_directions_are_steps_of_their_own():
    text = "**Ann:** it's in the *box*\n*Ann leaves the room*\nBob: ok. wait, it's in the-\nCy: no"
    assert split_sentences(text) == [
        "Ann: it's in the box",
        "Ann leaves the room",
        "Bob: ok.",
        "wait, it's in the-",
        "Cy: no",
    ]


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("bas-\nket", "basket"),
        ("cup-\nboard", "cupboard"),
        ("refrig-\r\n  erator", "refrigerator"),
        ("bas\xad\nket", "basket"),
        ("bas\xadket", "basket"),
        ("bas\u2010\nket", "basket"),
        ("BAS-\nKET", "BASKET"),
        ("Ol-\nek", "Olek"),
        ("Mary-\nJane", "Mary-Jane"),
        ("ice-\ncream", "ice-cream"),
        ("T-\nshirt", "T-shirt"),
        ("3-\nyear-old", "3-year-old"),
        ("left-\nand right-hand boxes", "left- and right-hand boxes"),
        ("box -\nthe red one", "box - the red one"),
        ("lunch-box and the lunch-\nbox", "lunch-box and the lunch-box"),
        ("toybox and the toy-\nbox", "toybox and the toybox"),
        ("ﬁle", "file"),
    ],
)
def test_a_hyphen_at_a_lines_end(broken, whole):
    assert split_sentences(f"Ann sees the {broken} there.") == [f"Ann sees the {whole} there."]


@pytest.mark.parametrize(
    "text",
    [
        "Sally and\nAnne are in the room.",
        "Sally and her friend\nAnne are in the room.",
        "While Sally is in the garden\nAnne moves the marble.",
        "Sally puts it in the box\nAnne gave her.",
        "Sally thinks\nAnne leaves.",
        "The marble\nis in the box.",
        "The next day\nSally leaves.",
    ],
)
def test_a_wrapped_sentence_is_neither_a_title_nor_two(text):
    assert split_sentences(text) == [text.replace("\n", " ")]


def test_wrapping_at_any_width_changes_no_story():
    for number in range(150):
        steps = list(write_story(5, number).problem.steps)
        assert split_sentences(textwrap.fill(" ".join(steps), 12 + number // 2)) == steps


def test_a_story_from_a_chat_assistant_is_answered():
    text = f"# The Lost Marble\n\nSally puts the **marble** in the bas-\nket. {TWO} {THREE}\n\n## Question\n\n"
    assert solve(text + "**Where will Sally look for the marble?**").answer == "basket"


@pytest.mark.parametrize("piece", ["*a ", "[a](", "a-\n", "The Box\n", "`a ``", "> ", "A: *b* ", "a", "_a", "![", "A"])
def test_a_long_run_of_marks_is_split_quickly(piece):
    started = time.process_time()
    split_sentences(piece * (60_000 // len(piece)) + ".")
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    "stamp", ["[18:0{}] ", "Sat 09:1{} ", "2:0{} PM ", "12/03, 10:0{} - ", "[12/03/24, 10:02:1{}] "]
)
def test_each_line_of_a_chat_with_times_is_a_step(stamp):
    said = ["Ida: lunch is at one.", "Ulf: ok see you", "Ulf left the group", "Ida → Eva (private): make it two"]
    lines = [stamp.format(at) + line for at, line in enumerate(said)]
    assert split_sentences("\n".join(lines)) == lines


def test_colour_codes_are_no_part_of_a_name():
    assert split_sentences("\x1b[1;32mSally leaves. Anne waits.\x1b[0m") == ["Sally leaves.", "Anne waits."]
