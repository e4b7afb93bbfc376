"""The epoch loop of any stack of models: early stopping, divergence and checkpoints."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

State = dict[str, Tensor]
"""Tensors that describe a stack, each with the models on its first axis, or one model of it."""


class Limits(Protocol):
    @property
    def epochs(self) -> int: ...
    @property
    def min_epochs(self) -> int: ...
    @property
    def patience(self) -> int: ...


class Stack(Protocol):
    def epoch(self, number: int) -> Tensor:
        """Train once over the data. Gives (models, 2): training and validation loss a row."""

    def snapshot(self) -> State:
        """What a finished model keeps."""

    def state(self) -> State:
        """All that training needs to go on."""


class Monitor(Protocol):
    """Whoever shows a task's progress and keeps its checkpoints."""

    def resume(self) -> Any:
        """The last checkpoint, or None."""

    def update(self, share: float, checkpoint: Callable[[], Any]) -> None:
        """Hear what share of the work is done, and ask for a checkpoint if one is due."""


def train(
    begin: Callable[[], list[State]],
    build: Callable[[State], Stack],
    recipe: Limits,
    validated: bool,
    device: torch.device,
    monitor: Monitor,
) -> list[dict[str, Any]]:
    """Train until each model stops. Each gives its ``kept`` snapshot, ``history`` and ``reason``.

    From ``min_epochs`` on, a model keeps the epoch with its least validation loss and stops after
    ``patience`` epochs without a better one. A model that stops or diverges leaves the stack.
    The host waits for a GPU once an epoch, to read the losses.
    """
    if saved := monitor.resume():
        state, first, fits = saved
    else:
        models, first = begin(), 0
        state = {name: torch.stack([model[name] for model in models]) for name in models[0]}
        fits = [{"history": [], "least": math.inf, "reason": ""} for _ in models]
    active = [fit for fit in fits if not fit["reason"]]
    stack = build({name: value.to(device) for name, value in state.items()})
    for epoch in range(first, recipe.epochs):
        losses = stack.epoch(epoch).tolist()
        judged, last = validated and epoch >= recipe.min_epochs, epoch == recipe.epochs - 1
        snapshot = stack.snapshot() if judged or last else {}
        for row, (fit, loss) in enumerate(zip(active, losses, strict=True)):
            fit["history"].append(loss)
            if not math.isfinite(sum(loss)):
                fit["reason"] = "diverged"
            elif snapshot and loss[1] <= fit["least"]:
                kept = {name: value[row].clone() for name, value in snapshot.items()}
                fit.update(kept=kept, least=loss[1], best_epoch=epoch)
            elif judged and epoch - fit["best_epoch"] >= recipe.patience:
                fit["reason"] = "early stopping"
            if last and not fit["reason"]:
                fit["reason"] = "epoch limit"
        rows = [row for row, fit in enumerate(active) if not fit["reason"]]
        if not rows:
            break
        if len(rows) < len(active):
            active = [active[row] for row in rows]
            stack = build({name: value[rows] for name, value in stack.state().items()})
        done = (epoch + 1) / recipe.epochs
        monitor.update(done, lambda: (stack.state(), epoch + 1, fits))  # noqa: B023
    for fit in fits:
        fit["kept"] = {name: value.cpu() for name, value in fit.get("kept", {}).items()}
    return fits
