"""The diffusion lab's quality and speed targets. Times are processor times, unless they count frames."""

import importlib.util
import os
import time
from functools import partial

import numpy as np
from bench_gan import frames_a_second, seconds
from measuring import after, report, spin, window_on

from estlab.engine.core.caches import empty_large_caches
from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.points.measures import EXPORTED, find_modes, mode_widths

SEEDS = range(200, 200 + int(os.environ.get("SEEDS", 10)))  # none of them was used in tuning
PEERS_GOOD = 0.93  # The race is to this share of good samples.
PEERS_STEPS = 15_000
PEERS_BATCH = 2048


def trained(preset, *changes):
    """Return the processor time of a whole run, and the run."""
    began = time.process_time()
    run = Run.begin(presets()[preset].experiment(changes).build())
    run = run.seek(run.lab.steps)
    return time.process_time() - began, run


def scores(run):
    """Return the rows of the summary, by generator."""
    table = run.lab.summary(run.state)
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}


def good_share(samples, run):
    return find_modes(samples, run.lab.settings.law()).good


def exported(run):
    return run.lab.moment(run.state).sampler.result


def quality():
    for preset, least_good, most_seconds in (("diffusion-ring8", 97, 4), ("diffusion-grid25", 96, 8)):
        times, runs = zip(*(trained(preset, f"seed={seed}") for seed in SEEDS), strict=True)
        good = [100 * good_share(exported(run), run) for run in runs]
        spreads = [mode_widths(exported(run), run.lab.settings.law()).spread for run in runs]
        report(f"{preset}: good samples, median", np.median(good), "%", at_least=least_good)
        report("  in the worst seed", min(good), "%")
        report("  spread, median", np.median(spreads), "", at_least=0.8)
        report("  training, median", np.median(times), "s", at_most=most_seconds)


def seconds_to_peers_share():
    """Return the time of the shortest run on the ring whose median seed reaches PEERS_GOOD."""
    for iterations in range(500, 9001, 500):
        changes = [(f"iterations={iterations}", f"seed={seed}") for seed in SEEDS[:5]]
        times, runs = zip(*(trained("diffusion-ring8", *each) for each in changes), strict=True)
        if np.median([good_share(exported(run), run) for run in runs]) >= PEERS_GOOD:
            return np.median(times)
    return np.inf


def smalldiffusion_seconds(run):
    """Return its training time until PEERS_GOOD, or for all its steps, and the good share that it has then.

    The model, the schedule and the sampler are those of the toy example in its README.
    """
    import torch
    from smalldiffusion import ScheduleLogLinear, TimeInputMLP, samples, training_loop
    from torch.utils.data import DataLoader

    torch.set_num_threads(1)
    torch.manual_seed(0)
    points = run.lab.settings.law().sample(np.random.default_rng(0), 100 * PEERS_BATCH)
    batches = torch.tensor(points.T, dtype=torch.float32).split(PEERS_BATCH)
    loader = DataLoader(batches, batch_size=None)  # Whole batches spare it the cost of collating points.
    model = TimeInputMLP(hidden_dims=(16, 128, 128, 128, 128, 16))
    schedule = ScheduleLogLinear(N=200, sigma_min=0.005, sigma_max=10)

    spent = good = 0.0
    began = time.process_time()
    for step, _ in enumerate(training_loop(loader, model, schedule, epochs=PEERS_STEPS // len(batches)), 1):
        if step % 500 == 0:
            spent += time.process_time() - began
            *_, last = samples(model, schedule.sample_sigmas(20), gam=2, batchsize=EXPORTED)
            good = good_share(last.cpu().numpy().T, run)
            if good >= PEERS_GOOD:
                break
            model.train()
            began = time.process_time()
    return spent, good


def race():
    ours = seconds_to_peers_share()
    report(f"Training until {PEERS_GOOD:.0%} of the ring's samples are good", ours, "s")
    if importlib.util.find_spec("smalldiffusion") is None:
        print("smalldiffusion is not installed, so the lab is not compared with it.")
        return
    theirs, good = smalldiffusion_seconds(Run.begin(presets()["diffusion-ring8"].experiment().build()))
    report(f"  against smalldiffusion, which reached {good:.1%}", theirs / ours, "x", at_least=30)


def equal_work():
    def per_iteration(preset):
        return min(trained(preset, "iterations=1500")[0] for _ in range(3))

    ours = per_iteration("diffusion-ring8")
    for preset in ("gan-ring8-plain", "gan-ring8", "gan-grid25"):
        report(f"An iteration of {preset}, over one of the denoiser", per_iteration(preset) / ours, "x")


def claims():
    """What the presets' descriptions and the guided lesson say, as the share of seeds in which it holds."""

    def share(name, holds, least=0.9):
        report(name, np.mean(holds), "", at_least=least)

    def runs_of(preset, *changes):
        return [trained(preset, f"seed={seed}", *changes)[1] for seed in SEEDS]

    def copies(run):
        return {name: share for name, share, *_ in run.lab.tables(run.state)["copies"].rows}

    easy = [scores(run) for run in runs_of("diffusion-easy")]
    share("diffusion-easy: 88% good", [each["diffusion"]["good"] > 0.88 for each in easy])
    thinner = [each["gan"]["spread"] < each["diffusion"]["spread"] - 0.1 for each in easy]
    share("  the plain GAN's modes are thinner", thinner)

    smooth = [copies(run) for run in runs_of("diffusion-copy")]
    share("diffusion-copy: the memorised denoiser copies 95%", [each["memorised"] > 0.95 for each in smooth])
    share("  the network copies under 20%", [each["network"] < 0.2 for each in smooth])
    sharp = [copies(run)["network"] for run in runs_of("diffusion-copy", "waves=true", "iterations=10000")]
    report("  with waves and 10,000 iterations it copies, median", 100 * np.median(sharp), "%", at_least=40)

    contests = [scores(run) for run in runs_of("diffusion-against-gan")]
    for column in ("modes", "good", "spread", "uneven"):
        for generator in ("diffusion", "gan"):
            median = np.median([each[generator][column] for each in contests])
            report(f"diffusion-against-gan: {column} of {generator}, median", median, "")


def first_picture():
    for name, preset in presets().items():
        if preset.lab == "diffusion":
            empty_large_caches()
            began = time.process_time()
            run = Run.begin(preset.experiment().build())
            run.view(next(tab for tab in run.lab.tabs if tab.key == (preset.view or "generate")).keys())
            report(f"{name}: its first view", time.process_time() - began, "s", at_most=0.3)


def report_frames(name, window, until):
    """Report the frames a second, and how many the processor time would allow if one core were free."""
    session = window.views.session
    first = session.run
    began, processor_began = time.perf_counter(), time.process_time()
    rate, _ = frames_a_second(window, until)
    spent = time.process_time() - processor_began
    frames = rate * (time.perf_counter() - began)
    report(name, rate, "", at_least=30)

    # The training keeps its pace, and the frames get the time that is left.
    seconds(window, session.playback.pause)
    iterations = session.run.index - first.index
    replay_began = time.process_time()
    first.seek(session.run.index)
    training = time.process_time() - replay_began
    training_share = training / iterations * first.lab.pace.per_second if iterations else 0
    report("  by processor time", (1 - training_share) * frames / (spent - training), "", at_least=30)


def stage():
    for presenting in (False, True):
        with window_on(presets()["diffusion-easy"].experiment()) as window:
            session = window.views.session
            window.views.presenter.present(presenting)
            window.showNormal()
            window.resize(1280, 720)
            spin(lambda session=session: session.run.index > 30)
            where = ", presenting" if presenting else ""
            report_frames(f"Frames a second while the opening stage trains{where}", window, after(4))
            for phase in ("Noise", "Denoise", "Move"):
                seconds(window, partial(session.playback.step, 1))
                if phase != "Noise":  # Nothing moves in it.
                    report_frames(f"Frames a second in the phase {phase}{where}", window, after(0.7))


BENCHMARKS = {
    "diffusion-quality": quality,
    "diffusion-race": race,
    "diffusion-work": equal_work,
    "diffusion-claims": claims,
    "diffusion-first": first_picture,
    "diffusion-window": stage,
}
