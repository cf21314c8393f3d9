"""Lessons as Obsidian, Pandoc, Jupyter and GitHub have taught people to write them."""

import re
import unicodedata

import pytest
from classroom import LESSON, lesson_of
from picture_files import face

from estlab.engine.core.errors import InputError
from estlab.engine.lessons.equations import drawn_equation
from estlab.engine.lessons.library import fetcher, for_students
from estlab.engine.lessons.markdown import markdown, respelled
from estlab.engine.lessons.student_copy import student_text
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.lessons.typeset import typeset
from estlab.gui.typeset_pictures import draw

START = "# Title\n\n## Step\n\n"
QUESTION = '```question\nask = "Why?"\n```\n'


def read(text):
    """With each equation in brackets: round ones in a line, and square ones on a line of its own."""
    (_, step), words = lesson_of(START + text).steps, []
    for token in markdown().parse(step.parts[0]):
        for part in token.children or [token]:
            form = "({})" if part.type == "math_inline" else "[{}]" if "math" in part.type else "{}"
            words += form.format(" ".join(part.content.split())).split()
    return " ".join(words)


def as_saved(text):
    return parse_lesson(text, "its lesson", fetcher(None, {}))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"So \(\hat{y} = A x\), and \( b \).", r"So (\hat{y} = A x) , and (b) ."),
        (r"So \[ a = b \] holds.", "So [a = b] holds."),
        ("\\[ a = b \\] holds.", "[a = b] holds."),
        ("So\n\\[\na\n- b\n\\]\nholds.", "So [a - b] holds."),
        ("So\n$$\nK = C\n+ D\n$$\nholds.", "So [K = C + D] holds."),
        ("So\n$$\nK\n=\nC\n$$,\nand\n\n$$b$$", "So [K = C ,] and [b]"),
        ("So $$a\nb\n$$\nand\n$$\nc\n$$", "So [a b] and [c]"),
        ("- So\n  $$\n  a\n  + b\n  $$\n- next", "So [a + b] next"),
        ("> So\n> \\[\n> a\n> + b\n> \\]", "So [a + b]"),
        ("So\n\\begin{equation}\na\n\\end{equation}", r"So [\begin{equation} a \end{equation}]"),
        ("$$\na\n\n+ b\n$$ (2)", r"[a + b \qquad (2)]"),
        ("```math\na\n```", "[a]"),
        (r"To $\pm$3 dB, 10$^{-3}$, 2$N$ or $<$5.", r"To (\pm) 3 dB, 10 (^{-3}) , 2 (N) or (<) 5."),
        ("So $ x^2 $ is.", "So (x^2) is."),
        ("$5 or $10, $5-$10.", "$5 or $10, $5-$10."),
        ("5$, or 6$.", "5$, or 6$."),
        ("$5 if n_t = $x$.", "$5 if n_t = (x) ."),
        ("\\[1\\] Kay, and \\[2, 3\\].", "[1] Kay, and [2, 3]."),
        ("`\\(a\\)` and `%%timeit` and `%%time`", r"\(a\) and %%timeit and %%time"),
        ("```matlab\n%% One\nx\n%% Two\n```", "%% One x %% Two"),
        ("---\nText\n\n---\nmore", "Text more"),
    ],
)
def test_equations_and_what_only_looks_like_them(written, meant):
    assert read(written) == meant


@pytest.mark.parametrize(
    ("written", "width"),
    [
        ("![[a b.png]]", 32),
        ("![[a b.png|100]]", 100),
        ("![face|100x50](<a b.png>)", 100),
        ("![](a%20b.png){width=50%}", 200),
        ('![](a%20b.png){#fig:a width="1in"}', 96),
        ("![](a%20b.png){ width=300% }", 400),
    ],
)
def test_figures_and_their_widths(qapp, tmp_path, written, width):
    face(0).save(tmp_path / "a b.png")
    lesson = for_students(lesson_of(START + written, tmp_path))
    shown = typeset(lesson.steps[1].parts[0], lesson.files)
    assert re.sub("<.*?>", "", shown.html).strip() == ""
    assert draw(shown.pictures[0], "black", False, 13, 400, 1).width() == width


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Small", "---\n# secret\ntags: [secret]\n---\n# Small"),
        ("# Small", "%% secret %%\n# Small %%secret%%"),
        ("You have", "%%secret%%You have"),
        ("You have", "You have%%\nsecret\n\nanswer = 3\n```\nsecret\n```\n%%"),
        ("You have", "    %%secret%%\n\nYou have"),
        ("You have", "[//]: # (secret)\n[comment]: <> (secret)\nYou have{>>secret<<}"),
        ("You have", "<!--\n## secret\n" + QUESTION + "-->\nYou have"),
        ('"Why?"', '"Why? %%secret%%"  # secret'),
        ('"Why?"', '"Why?<!-- secret -->"'),
        ('"Oracle"', '"Oracle %%secret%%"'),
        ("## Second", "##\u00a0Second"),
        ("## Second", "\u200b##\u202fSecond"),
    ],
)
def test_private_notes_and_odd_spaces_change_nothing_that_students_see(old, new):
    def words(lesson):
        return student_text(lesson).split()

    assert old in LESSON
    lesson = lesson_of(LESSON.replace(old, new, 1))
    assert words(lesson) == words(as_saved(lesson.text)) == words(lesson_of())
    assert "secret" not in str([(s.title, s.parts) for s in for_students(lesson).steps])
    shown = [
        part if isinstance(part, str) else (part.ask, part.choices) for s in lesson.steps for part in s.parts
    ]
    assert "secret" not in str(shown)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("So %% it is 3", "not closed with %%"),
        ("%%\n" + QUESTION + "%%", "put <!-- and -->"),
        ("So <!-- it is 3", "not closed with -->"),
        ("So <!— it is 3 —>", "start with <!--"),
        ("![[gone.png]]", "gone.png"),
        ("![](a b.png)", "has a space"),
        (r"\(\fracc{1}{2}\)", "not a command"),
        ("$$ a = b", "not closed"),
        ("$$\n" + QUESTION + "$$", "not closed"),
        (r"So $\alpha is", "not closed"),
    ],
)
def test_a_slip_gets_its_line_but_never_locks_saved_work(written, cause):
    text = f"---\na: 1\n---\n{START}{written}\n\n{QUESTION}"
    with pytest.raises(InputError, match=f"line 8: .*{cause}"):
        lesson_of(text)
    ids = [question.id for _, question in as_saved(text).questions()]
    assert ids == ["q1", "q2"][: text.count("```question")]


def test_a_lone_exponent_stays_above_the_baseline():
    (picture,) = typeset("10$^{-3}$", {}).pictures
    _, top, _, height = map(float, re.search(rb'viewBox="(.*?)"', picture.data)[1].split())
    assert top + height == pytest.approx(0)


def test_saved_work_keeps_the_steps_that_it_was_saved_with():
    assert len(as_saved("# Title\n\n##\u00a0Step\n").steps) == 1


@pytest.mark.parametrize("symbol", [r"\partial", r"\phi", r"\vartheta"])
def test_a_symbol_is_an_italic_letter_whose_subscript_is_in_line(symbol):
    def depth(latex):
        _, top, _, height = map(float, re.search(r'viewBox="([^"]*)"', drawn_equation(latex).svg)[1].split())
        return top + height

    assert "ITALIC" in unicodedata.name(respelled(symbol))
    assert depth(symbol + r"_\theta") == pytest.approx(depth(r"x_\theta"), abs=1)
    assert respelled(rf"\boldsymbol{{{symbol}}}") == rf"\boldsymbol{{{symbol}}}"


def test_a_tilde_is_spaced_as_a_relation():
    def width(latex):
        return float(re.search(r'width="([^"]*)"', drawn_equation(latex).svg)[1])

    assert width(r"x \sim y") == pytest.approx(width("x = y"), rel=0.05)


def test_an_equations_letters_are_as_one_types_them_and_lie_where_they_are_drawn():
    letters = drawn_equation(r"\frac{\theta}{\mathbf{x}} = \phi_1").letters
    theta, x, equals, phi, one = letters
    assert "".join(letter.text for letter in letters) == "θx=φ1"
    assert theta.baseline < equals.baseline == phi.baseline == 0 < one.baseline < x.baseline
    assert x.left + x.width < equals.left < phi.left < one.left
    assert one.size < phi.size


@pytest.mark.parametrize(
    "base", [r"\nabla", r"\mathrm{E}", r"\hat\theta", r"\hat y", r"\hat{\mathbf{C}}", r"\boldsymbol{\mu}"]
)
def test_subscripts_stand_on_one_line(base):
    letters = drawn_equation(rf"x_k + {base}_k").letters
    first, second = (letter.baseline for letter in letters if letter.text == "k")
    assert first == second


def test_a_subscript_after_an_exponent_stays_under_it():
    _, subscript, exponent = drawn_equation(r"A^\mathrm{T}_k").letters
    assert (subscript.text, exponent.text) == ("k", "T")
    assert subscript.left <= exponent.left


def test_a_norm_stretches_only_when_asked():
    def outlines(latex):
        return re.findall(' d="[^"]*"', drawn_equation(latex).svg)

    tall = r"\phantom{\frac{a}{b}}"
    assert respelled(r"\left\| a \right\Vert \Big\|") == r"\left\| a \right\Vert \Big\|"
    assert outlines(rf"\Vert x \| {tall}") == outlines(r"\Vert x \|")
