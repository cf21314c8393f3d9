"""Plays the runs that a handout shows, in several processes at once.

Threads would not do: most steps of a training run hold Python's interpreter lock.
"""

import traceback
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, NamedTuple

from estlab.engine.core.caches import empty_large_caches
from estlab.engine.core.charts import View
from estlab.engine.core.compare import pinned_ghost, shown_like, with_ghosts
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.processes import leave_ending_to_parent, start_process
from estlab.engine.core.run import THREADS, Run
from estlab.engine.core.settings import Settings
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.lesson import Question, Scene, Student
from estlab.engine.lessons.rehearsal import run_at, shares_steps
from estlab.engine.workspace.handout import HandoutPage


class SceneResult(NamedTuple):
    view: View
    numbers: dict[str, float]  # Each question's ID leads to the answer that the run gives.


class _Moment(NamedTuple):
    """A moment of a run, in a form that can be sent to another process."""

    lab: str
    settings: Settings
    position: int | None
    phase: int

    @classmethod
    def of(cls, scene: Scene, student: Student | None) -> "_Moment":
        experiment = scene.experiment_for(student)
        return cls(experiment.entry.name, experiment.settings, scene.position, scene.phase)


class _Order(NamedTuple):
    """All that is needed to make one scene's result."""

    title: str  # A refusal names the scene's first step by it.
    shown: _Moment
    pinned: _Moment | None
    panels: PanelState
    questions: tuple[Question, ...]

    def shares_a_run_with(self, other: "_Order") -> bool:
        ours = [moment.settings for moment in (self.shown, self.pinned) if moment]
        theirs = [moment.settings for moment in (other.shown, other.pinned) if moment]
        return any(shares_steps(one, another) for one in ours for another in theirs)


class HandoutRuns:
    """It starts at once, and must be closed. Scenes that share a run go to the same process."""

    def __init__(self, pages: Sequence[HandoutPage]) -> None:
        batches = _batches(_orders(pages))
        workers = [start_process(_serve) for _ in range(min(THREADS, len(batches)))]
        self._workers = workers
        self._idle_pipes: SimpleQueue[Any] = SimpleQueue()
        for _, pipe in workers:
            self._idle_pipes.put(pipe)
        self._threads = ThreadPoolExecutor(max(len(workers), 1), "estlab-handout")
        self.results: dict[Scene, Future[SceneResult]] = {}  # It lacks the scenes that no page needs.
        for batch in batches:
            self.results |= {scene: Future() for scene in batch}
        for batch in batches:
            self._threads.submit(self._play_in_a_process, batch)

    def close(self) -> None:
        """End all the work, whether it is done or not."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process, _ in self._workers:
            process.kill()
        self._threads.shutdown()
        for process, pipe in self._workers:
            process.join()
            pipe.close()

    def _play_in_a_process(self, batch: dict[Scene, _Order]) -> None:
        """Send the batch to an idle process, and pass on each result or error as it comes."""
        waiting = [self.results[scene] for scene in batch]
        pipe = self._idle_pipes.get()
        try:
            pipe.send(list(batch.values()))
            for result in waiting:
                reply = pipe.recv()
                if isinstance(reply, Exception):
                    result.set_exception(reply)
                else:
                    result.set_result(reply)
        except (EOFError, OSError):
            _fail(waiting, InputError("A run of the lesson ended unexpectedly. Memory may have run out."))
        except Exception as error:
            _fail(waiting, error)
        finally:
            self._idle_pipes.put(pipe)


def _fail(results: Iterable[Future[SceneResult]], error: Exception) -> None:
    for result in results:
        if not result.done():
            result.set_exception(error)


def _orders(pages: Sequence[HandoutPage]) -> dict[Scene, _Order]:
    """Give an order for each scene whose run some page needs, with the questions of all its pages."""
    orders: dict[Scene, _Order] = {}
    for page in pages:
        scene = page.step.scene
        if scene is None or not page.needs_run:
            continue
        if scene not in orders:
            student = page.options.student
            pinned = _Moment.of(scene.pinned, student) if scene.pinned else None
            orders[scene] = _Order(page.step.title, _Moment.of(scene, student), pinned, scene.panels, ())
        orders[scene] = orders[scene]._replace(questions=(*orders[scene].questions, *page.step.questions))
    return orders


def _batches(orders: dict[Scene, _Order]) -> list[dict[Scene, _Order]]:
    """Put each order with the first earlier one whose run it shares."""
    batches: list[dict[Scene, _Order]] = []
    for scene, order in orders.items():
        for batch in batches:
            if any(map(order.shares_a_run_with, batch.values())):
                batch[scene] = order
                break
        else:
            batches.append({scene: order})
    return batches


# The rest runs in the other processes.


def _serve(pipe: Any) -> None:
    """Answer each order of each batch with its result, or with an exception."""
    leave_ending_to_parent()
    with suppress(EOFError, OSError):  # The parent has gone.
        while True:
            runs: list[Run] = []
            for order in pipe.recv():
                pipe.send(_reply(order, runs))
            empty_large_caches()


def _reply(order: _Order, runs: list[Run]) -> SceneResult | Exception:
    """Give the order's result, or an exception that can be sent through a pipe."""
    try:
        return _result(order, runs)
    except InputError as error:
        return InputError(f"The step “{order.title}” cannot be run. {error}")
    except Exception:
        return RuntimeError(traceback.format_exc())


def _result(order: _Order, runs: list[Run]) -> SceneResult:
    """Play the order's runs, and give its view and its answers. `runs` holds those played so far."""
    run = _played(order.shown, runs)
    ghosts = []
    if order.pinned:
        settings = order.shown.settings
        pinned = _played(order.pinned, runs)
        on_same_axes = LABS[order.pinned.lab].build(shown_like(order.pinned.settings, settings))
        ghost = pinned_ghost(pinned, settings)
        ghosts.append(replace(ghost, run=replace(pinned, lab=on_same_axes)))
    view = with_ghosts(run.view(order.panels.wanted(run.lab.tabs)), ghosts)

    numbers = {}
    for question in order.questions:
        with suppress(InputError):  # Such an answer may depend on a student's own code.
            expected = question.expected(run)
            if isinstance(expected, int | float):
                numbers[question.id] = expected
    return SceneResult(replace(view, insets=()), numbers)  # The insets belong among the settings.


def _played(moment: _Moment, runs: list[Run]) -> Run:
    """Give the run at this moment, going on from the last of `runs` that is of use. It is added to them."""
    useful = (run for run in reversed(runs) if shares_steps(run.lab.settings, moment.settings))
    experiment = Experiment(LABS[moment.lab], moment.settings)
    runs.append(run_at(experiment, moment.position, moment.phase, next(useful, None)))
    return runs[-1]
