"""The baselines, the metrics and the plots."""

from functools import partial

import torch

from benchmarks.measure import SIZES, Setup, timed
from rgd_repro import ConvexPotentialMap, RiemannianDecoder
from rgd_repro.baselines import kernels
from rgd_repro.baselines.angle import PrincipalAngle
from rgd_repro.baselines.posteriors import Diffusion, VonMisesFisher, WrappedNormal
from rgd_repro.baselines.vae import fit_vaes
from rgd_repro.data import events
from rgd_repro.data.branching import generate
from rgd_repro.data.densities import four_modes
from rgd_repro.experiments import NAMES
from rgd_repro.experiments.decoders.models import umap
from rgd_repro.experiments.decoders.scores import Score
from rgd_repro.experiments.flows import scores
from rgd_repro.experiments.flows.models import model
from rgd_repro.experiments.hmtdna import cohorts, maps
from rgd_repro.experiments.hmtdna.parameters import Parameters
from rgd_repro.experiments.hmtdna.scores import Score as GenomeScore
from rgd_repro.files import SHIPPED
from rgd_repro.flows.densities import Uniform
from rgd_repro.flows.geometry import SPHERE
from rgd_repro.flows.training import Fit
from rgd_repro.plots.panels import panels_of
from rgd_repro.runner import storage
from rgd_repro.settings import FlowTunable
from rgd_repro.tasks import Task, map_tasks

TARGET = scores.Target(SPHERE, four_modes())


def _task(feature: str, size: str, given: str, task: Task) -> None:
    timed(feature, size, given, map_tasks, [task], "")


def baselines(setup: Setup) -> None:
    laws = {"P-VAE": WrappedNormal(), "S-VAE": VonMisesFisher(), "ΔVAE": Diffusion("torus")}
    for size, scale in zip(SIZES, (1, 11), strict=True):
        rows, held, _ = generate(37, 5, 3, siblings=7 * scale, seed=5).split_values()
        given, steps = f"{len(rows):,} × 37", 130 * scale
        for name, law in laws.items():
            fit = partial(fit_vaes, epochs=20)
            timed(name, size, f"{given}, 20 epochs", fit, law, [0], rows, held, setup.device)
        timed(
            "Principal-component angle",
            size,
            given,
            lambda x: PrincipalAngle(x, 0).embedding_,
            rows,
        )
        timed("UMAP", size, given, umap, rows, 0)
        for name, kind in (("Möbius-spline flow", "mobius"), ("Radial flow", "radial_24x1")):
            flow = model(kind, SPHERE, FlowTunable(steps=steps))
            task = Fit(*flow, (0,), Uniform(SPHERE), TARGET, device=setup.device)
            _task(name, size, f"{steps:,} steps", task)
        x = SPHERE.embed(torch.tensor(events.generate(2300 * scale)))
        own = x, kernels.WIDTHS[:, None], x[::4]
        timed("Kernel estimates", size, f"{len(x):,} points", kernels.log_densities, *own)


def metrics(setup: Setup) -> None:
    flow = ConvexPotentialMap(steps=300, device=setup.device).fit_density(four_modes())
    for size, scale in zip(SIZES, (1, 37), strict=True):
        short = RiemannianDecoder(epochs=2, device=setup.device)
        samples = generate(37, 5, 3, siblings=7 * scale, seed=5)
        task = Score([short.fit(samples.split_values()[0])], samples)
        _task("The decoder's metrics", size, f"{len(samples.values):,} × 37", task)
        cohort = cohorts.load(Parameters(genomes=600 * scale, data_seed=5))  # type: ignore[call-arg]
        (table,) = cohort.tables.values()
        short.set_params(recipe="paper", transform_epochs=2).fit(table.X[cohorts.rows(table, 0)])
        found = GenomeScore([maps.of_decoder(short, table)], table, cohort.lineage)
        _task("The genomes' metrics", size, f"{table.n_obs:,} genomes", found)
        draws = scores.Score(flow.law_, TARGET, 4096 * scale)
        _task("The flow's metrics", size, f"{draws.samples:,} draws", draws)


def plots(setup: Setup) -> None:
    for name in NAMES:
        for size, profile in zip(SIZES, ("best", "paper"), strict=True):
            result = storage.read(SHIPPED / f"book/results/{profile}/{name}.nc")
            panels = [panel for panel in panels_of(name).values() if panel.suits(result)]
            drawn = (panel.render(result) for panel in panels)
            timed(f"Plots of {name}", size, f"{len(panels)} of {profile}", list, drawn)
