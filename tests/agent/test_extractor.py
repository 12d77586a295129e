"""What models reply, and the answer that is read from it."""

import pytest

from doxa.agent.engines.protocol import Completion
from doxa.agent.generators.extractor import Fault, extract
from doxa.agent.generators.parser import parse_choice, parse_step, parse_trace
from doxa.simulator.text.choices import letters
from doxa.simulator.text.restatements import short_answer

OPTIONS = "vase", "tin"
QUESTION = "Where will Mira look for the coin?"
SENTENCE = "Olek moves the coin to the vase."


def chosen(reply, options=OPTIONS):
    return extract(Completion(reply), options, letters(options), QUESTION, [SENTENCE]).answer


@pytest.mark.parametrize(
    "reply",
    [
        "tin",
        "She did not know.\nANSWER: tin",
        "She did not know.\nFinal answer: tin",
        "She did not know. The answer is tin.",
        "She did not know.\n### Answer\ntin",
        "Answer: vase\nWait, she had left.\nAnswer: tin",
        "I think the answer is vase, but wait, the answer is tin.",
        "Answer:\n\n**tin**",
        "Answer - tin",
        r"$\boxed{\text{tin}}$",
        '```json\n{"answer": "tin", "why": "vase"}\n```',
        "<answer>tin</answer>",
        "Answer: tin, not vase",
        "Answer: tin (she left before it went to the vase)",
        "Answer: tin because she missed the move to the vase",
        "Answer: tin. This answer is based on what she saw.",
        "Answer: tin\nNote: the answer would be vase if she had seen it.",
        "tin\n\nShe did not see it go to the vase.",
        "<think>Answer: vase</think>tin",
        "Answer: tin\n\nI hope this answer is helpful!",
    ],
)
def test_an_answer_is_the_same_with_options_and_without(reply):
    assert (chosen(reply), extract(Completion(reply)).answer) == ("tin", "tin")


@pytest.mark.parametrize(
    "reply",
    [
        *("B", "b.", "Option B", "Answer: (B)", "b) tin", "**Answer:** B. tin", "Answer: B (tin)", "Answer: B tin"),
        r"Final Answer: The final answer is $\boxed{B}$. I hope it is correct.",
        "Answer: B\n\nExplanation: the answer is not A, since the vase is new.",
        "B. tin\n\nOption A is wrong.",
        "Answer: B. tin\n\nIf Mira had seen Olek move the coin, the answer would be A.",
        "Answer: B. tin\n\nA common wrong answer is A (vase), since that is where it is.",
        "Answer: B\n\nExplanation of the answer: Olek moved the coin to the vase.",
        "Answer: B\n\nThis is a false-belief task [Wimmer & Perner, 1983].",
        "Answer: B\n\nQuestion: Where is the coin really?\nAnswer: A",
        '{"answer": "B", "explanation": "The naive answer is vase."}',
        *("Answer: A... no wait, B.", "Answer: A\n\nActually, I made a mistake. It should be B.", "Answer: ~~A~~ B"),
        *("Option B is correct.", "I would choose B.", "The answer is clearly B.", "Answer: B ✅", "Answer：B</s>"),
        "Answer: A\n\nLet me reconsider.\n\n**Corrected answer: B. tin**",
        "Let me go through it.\nQuestion: Where will Mira look?\nShe left first.\nAnswer: B",
        "A. vase ❌\nB. tin ✅",
        "Answer: B. She doesn't know it's in the vase.",
        "The coin is now in the vase. Since Mira did not see the move, she will look in the tin.",
        "Olek put it in the vase. Mira did not see this, so she will look in the tin.",
        "Mira will look in the tin. So she will be surprised to learn it is in the vase.",
        "Mira will look in the tin. Olek thinks it is in the vase.",
        "Mira will look in the tin because she did not see Olek move it to the vase.",
        "Mira put it in the tin. Then it went to the vase. Therefore, she will look in the tin.",
        f"{SENTENCE} Mira will look in the tin.",
    ],
)
def test_an_option_is_chosen_by_its_letter_or_in_a_sentence(reply):
    assert chosen(reply) == "tin"


@pytest.mark.parametrize(
    "reply",
    [
        *("A. tin", "C", "Answer: A or B", "Answer: tin or vase", "Answer: not the vase", "Answer: jar", SENTENCE),
        "Mira put it in the tin. Then it went to the vase.",
        *("Answer: A, B", "The vase is wrong.", "Olek put the coin in the vase.", "We can rule out the vase."),
        "Answer: tin\nNo, wait.\nAnswer: jar",
    ],
)
def test_no_option_is_guessed(reply):
    assert chosen(reply) is None


@pytest.mark.parametrize(
    ("reply", "options", "option"),
    [
        ("Answer: a vase", ("tin", "vase"), "vase"),
        ("She will look under the bed.", ("on the bed", "under the bed"), "under the bed"),
        ("Answer: under the bed", ("on the bed", "vase"), None),
        ("Answer: bed", ("on the bed", "under the bed"), None),
        ("It is in the red box.", ("box", "red box"), "red box"),
        ("Answer: 2*3", ("23", "2*3"), "2*3"),
        ("So the answer is: it is 5 degrees.", ("It is -5 degrees", "It is 5 degrees"), "It is 5 degrees"),
        ("Answer: **big red box**", ("in the big red box", "in the old jar"), "in the big red box"),
        ("Answer: -5", ("5", "-5"), "-5"),
        ("Answer: A", ("B", "A"), "A"),
        ("Answer: She does not know.", ("She knows.", "She does not know."), "She does not know."),
        ("No she does not know", ("yes", "no"), "no"),
        ("Yes, she has no doubt.", ("yes", "no"), "yes"),
        ("Answer: yes", ("False", "True"), "True"),
        ("Answer: No\n\nIf she had stayed, the answer would be yes.", ("yes", "no"), "no"),
        ("Answer: Yes\nWait, she left. No.", ("yes", "no"), "no"),
        ("She left before the move, so no.", ("yes", "no"), "no"),
        ("Answer: Yes and no.", ("yes", "no"), None),
        ("No information is given.", ("yes", "no"), None),
        ("Answer: No", ("Yes, she knew.", "No, she did not know."), "No, she did not know."),
        (
            "I think Jo is sad because Sam left.",
            ("Jo is sad", "Jo is sad because Sam left"),
            "Jo is sad because Sam left",
        ),
        ("Answer: B. She thinks the answer is 5.", ("4", "She thinks the answer is 5."), "She thinks the answer is 5."),
        ("No one can tell.", ("yes", "no"), None),
    ],
)
def test_options_that_are_alike_stay_apart(reply, options, option):
    assert chosen(reply, options) == option


@pytest.mark.parametrize(
    "reply",
    [
        r"She is away. \[\text{tin}\]",
        "She is away. [Answer: tin]",
        "She is away. **[tin]**",
        "The coin is now in the [vase], but she is away. Answer so far: [tin]",
        "[tin]\nExplanation: Olek moved it to the [vase] while she was out.",
        "She believes [tin], but it is really in the [vase].",
        "[tin] (actual location: [vase])",
        "[tin] Mira is away, so the answer is unchanged.",
        "[tin]\n\nThe coin is in the [vase], but Mira doesn't know.",
        "[Answer so far: tin]",
        "[tin], although it is really in the [vase]",
        "[vase]. Wait, because she was out, so it stays [tin]",
        "<seed:think>Perhaps [vase].</seed:think> [tin]",
        "◁think▷Perhaps [vase].◁/think▷ [tin]",
        "<|channel|>analysis<|message|>Draft: [vase]<|end|><|start|>assistant<|channel|>final<|message|>[tin]",
    ],
)
def test_a_step_is_read_alike_on_every_path(reply):
    written = Completion(reply)
    steps = parse_step(SENTENCE, written), *parse_trace([SENTENCE], written), parse_choice(SENTENCE, written, OPTIONS)
    assert [step.belief for step in steps] == ["tin"] * 3


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Completion("Okay, the user says Olek moves the coin to the vase, so let me", cut=True), Fault.CUT),
        (Completion("Answer: [tin]. But then again", cut=True), Fault.CUT),
        (Completion("", cut=True), Fault.THOUGHT),
        (Completion("<think>[tin]"), Fault.THOUGHT),
        (Completion(" "), Fault.EMPTY),
        (Completion("I'm sorry, but I can't help with that."), Fault.REFUSED),
    ],
)
def test_what_was_cut_off_or_only_thought_is_no_answer(reply, fault):
    assert (extract(reply).fault, extract(reply, OPTIONS).fault) == (fault, fault)
    steps = parse_step(SENTENCE, reply), *parse_trace([SENTENCE], reply), parse_choice(SENTENCE, reply, OPTIONS)
    assert not any(step.parsed for step in steps)


def test_a_closing_sentence_leaves_a_trace_on_its_belief():
    reply = Completion("Sentence 1: [tin]\nSentence 2: [tin]\n\nFinal answer: Mira will look in the tin.")
    assert [step.belief for step in parse_trace(["One.", "Two."], reply, 1, QUESTION)] == ["tin", "in the tin"]


def test_a_cut_loses_only_the_step_that_it_falls_in():
    steps = parse_trace(["One.", "Two."], Completion("Step 1: [tin]\nStep 2: [vase] or rather", cut=True))
    assert [(step.belief, step.parsed) for step in steps] == [("tin", True), (None, False)]


@pytest.mark.parametrize(
    ("answer", "question", "short"),
    [
        ("Mira will look in the tin for the coin", "Where will Mira look for the coin?", "in the tin"),
        ("She will look for the red ball in the red box", "Where will Mira look for the red ball?", "in the red box"),
        ("The coin was on top of the tin at the start", "Where was the coin at the start?", "on top of the tin"),
        ("Mira and Olek know where the coin is", "Who knows where the coin is?", "Mira and Olek"),
        ("It is in the tin", "Is it in the tin or the vase?", "in the tin"),
        ("She thinks there is popcorn in the bag", "What does Sam think is in the bag?", "popcorn"),
        ("She thinks it is not in the tin", "Where does Mira think the coin is?", "not in the tin"),
        ("Olek thinks it is in the tin", "Where does Mira think it is?", "Olek thinks it is in the tin"),
        ("It is in the tin in the hall", "Where is the coin?", "in the tin in the hall"),
        ("the search party", "Who came?", "the search party"),
    ],
)
def test_only_a_restatement_of_the_question_is_dropped(answer, question, short):
    assert short_answer(answer, question) == short
