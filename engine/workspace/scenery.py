"""Sets up a lesson's scenes in the labs. A scene is the experiment and the panels that a step shows."""

from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Scene, Student
from estlab.engine.workspace.open_labs import OpenLabs
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.work import LabWork


class Scenery:
    """It remembers what the user made of each scene, so that the scene looks the same when they return."""

    def __init__(self, labs: OpenLabs) -> None:
        self._labs = labs
        self._left_behind: dict[Scene, LabWork] = {}
        self._last_scene_by_lab: dict[str, Scene] = {}
        self._revision_on_entry = 0  # If the lab's revision is higher now, the user has changed the scene.
        self._pinned_in: Session | None = None  # The scene has pinned a run in this lab.

    def session_of(self, scene: Scene | None) -> Session | None:
        """Give the scene's lab, if that is open."""
        return self._labs.sessions.get(scene.experiment.entry.name) if scene else None

    def last_scene_in(self, session: Session) -> Scene | None:
        """Give the scene that was last set up in this lab. Its run stays there when the lesson moves on."""
        return self._last_scene_by_lab.get(session.entry.name)

    def forget_all(self) -> None:
        """Let every scene start as the lesson has it."""
        self._left_behind = {}
        self._last_scene_by_lab = {}

    def adopt_saved_work(self) -> None:
        """Count what the labs show as the user's own doing, so that it is remembered when they move on."""
        self.forget_all()
        self._revision_on_entry = -1

    def leave(self, scene: Scene | None) -> None:
        """Remember the scene's lab, if the user has changed it."""
        session = self.session_of(scene)
        if scene and session and session.revision > self._revision_on_entry:
            self._left_behind[scene] = session.snapshot()

    def enter(self, scene: Scene | None, student: Student | None, after: Scene | None = None) -> None:
        """Set up the scene as the user left it, or else as the lesson has it. `after` is the scene before."""
        keeps_run = self._shows_same_run(scene, student, after)
        self._clear()
        if scene is not None:
            self._last_scene_by_lab[scene.experiment.entry.name] = scene
            if scene in self._left_behind:
                self._bring_back(self._left_behind[scene])
            else:
                self._set_up(scene, student, keeps_run)
            self._pin(scene, student)
        self._revision_on_entry = self._labs.current.revision

    def reset(self, scene: Scene | None, student: Student | None) -> None:
        """Set up the scene as the lesson has it."""
        if scene is not None:
            self._left_behind.pop(scene, None)
        self.enter(scene, student)

    def lock(self, scene: Scene | None, experiment: Experiment | None) -> None:
        """Lock the scene's lab, and free the other labs."""
        for session in self._labs.sessions.values():
            if scene and experiment and session is self.session_of(scene):
                session.lock(experiment.settings, scene.locked)
            else:
                session.unlock()

    def _shows_same_run(self, scene: Scene | None, student: Student | None, before: Scene | None) -> bool:
        """Tell whether the scene is only another view of the run on screen, which need not start again."""
        if scene is None or before is None:
            return False
        if scene.position is not None or before.position is not None:
            return False
        session = self._labs.current
        is_going_to_its_end = session.playback.playing or session.run.finished
        return is_going_to_its_end and session.experiment == scene.experiment_for(student)

    def _clear(self) -> None:
        """Take away the lock and the pinned run of the scene before."""
        for session in self._labs.sessions.values():
            session.unlock()
            if session is self._pinned_in:
                session.comparison.pin(None)
        self._pinned_in = None

    def _bring_back(self, work: LabWork) -> None:
        self._labs.show(work.current.entry.name)
        self._labs.current.revisit(work)

    def _set_up(self, scene: Scene, student: Student | None, keeps_run: bool) -> None:
        if not keeps_run:
            self._labs.open(scene.experiment_for(student))
        session = self._labs.current
        # Branches outlast a small change of the settings, and would then belong to the step before.
        session.comparison.forget_branches()
        if scene.position is not None:
            session.playback.head_for(scene.goal(session.run.lab))
        session.sight.show(scene.panels, anew=True)

    def _pin(self, scene: Scene, student: Student | None) -> None:
        """Start the run that the scene draws faintly behind its own, if it has one."""
        if scene.pinned is None:
            return
        lab = scene.pinned.experiment_for(student).build()
        self._pinned_in = self._labs.current
        self._pinned_in.comparison.compute_and_pin(lab, scene.pinned.goal(lab))
