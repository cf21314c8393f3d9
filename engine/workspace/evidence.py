"""An answer's evidence: the run and the panels that were on screen when it was given."""

from estlab.engine.core.settings import Settings
from estlab.engine.lessons.lesson import Question
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.work import Answer, RunSnapshot


def with_plots_of(session: Session | None, text: str) -> Answer:
    """Give an answer whose evidence is what the session shows. A step with no lab has no evidence."""
    if session is None:
        return Answer(text)
    return Answer(text, RunSnapshot.moment(session.entry, session.run), session.sight.panels)


def outlasts_change(
    evidence: RunSnapshot, question: Question, session: Session, settings_on_arrival: Settings | None
) -> bool:
    """Tell whether a changed answer stays with its earlier run, since the screen may show another step's.

    Reworded text always does. A number is read anew from the screen if that shows the same experiment,
    or one that the student has set up since coming to this step.
    """
    run = evidence.run
    if run.index < run.lab.first:  # It had nothing to show.
        return False
    if question.kind != "number":
        return True
    is_same_experiment = not session.settings.changes_from(run.lab.settings)
    is_set_up_here = session.settings != settings_on_arrival
    return not (is_same_experiment or is_set_up_here)


def differs_from_screen(evidence: RunSnapshot, session: Session) -> bool:
    """Tell whether another run of the same lab has come to rest on screen."""
    if session.entry is not evidence.entry:
        return False
    if session.playback.playing or not session.playback.has_result:
        return False
    kept = evidence.run
    return session.run.index != kept.index or bool(session.settings.changes_from(kept.lab.settings))
