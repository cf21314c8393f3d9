"""What a lesson tells a student about an answer."""

from estlab.engine.core.errors import InputError
from estlab.engine.lessons.lesson import Question, Scene, spelled_answer
from estlab.engine.workspace.work import Answer


def verdict(question: Question, answer: Answer | None, scene: Scene | None) -> str:
    """Say in Markdown whether the answer is right. With no key, or before the run's end, that is unknown."""
    try:
        return _verdict(question, answer, scene)
    except InputError:
        return "**This run does not give the answer.** Let it finish, and answer again."


def _verdict(question: Question, answer: Answer | None, scene: Scene | None) -> str:
    run = answer.evidence.run if answer and answer.evidence else None
    has_ended = run and scene and scene.is_reached_by(run)
    if question.reads_results and not has_ended:
        return ""
    if has_ended and question.misses_goal(run):
        return "**This run does not reach the goal yet.** Improve it, and answer again."
    expected = question.expected(run, answer.text if answer else "")
    if expected is None:
        return ""
    shown = spelled_answer(expected)
    if answer is None:
        return f"**Answer:** {shown}."
    return "**Right.**" if question.is_right(answer.text, run) else f"**Not quite:** {shown}."
