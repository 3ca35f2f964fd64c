"""One step of training, for either generator."""

import copy
import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.optim import Adam, Optimizer

from natadv_core.errors import RunError
from natadv_models.training.distributed import Distributed
from natadv_models.training.loop import mixed_precision
from natadv_models.wear import losses
from natadv_models.wear.augment import augmented
from natadv_models.wear.layered import Layered
from natadv_models.wear.photos import Photos
from natadv_models.wear.recipe import Recipe
from natadv_models.wear.translator import CLEAN, WORN, Signs

BETAS, RATE, MAPPING_RATE, AVERAGING = (0.0, 0.99), 1e-4, 1e-6, 0.999
_WARMUP_RATE, _WARMUP_BATCHES = 3e-3, 2
_KL_SAMPLES = 64  # from M alone: with codes from photos pooled in, M would make up for those


class Trainer:
    """The networks of a run, their averaged copy, and their optimisers."""

    def __init__(self, recipe: Recipe, clean: Photos, worn: Photos, processes: Distributed) -> None:
        self.recipe, self.steps, self._photos, self._processes = recipe, 0, (clean, worn), processes
        torch.manual_seed(recipe.seed)
        self.model = model = recipe.build().to(processes.device)
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self._priors = Layered().to(processes.device).requires_grad_(False)
        makers = [*model.generator.parameters(), *model.style_encoder.parameters()]
        mapping: dict[str, Any] = {"params": model.mapping.parameters(), "lr": MAPPING_RATE}
        self._optimizers = {
            "warmup": Adam(makers, fused=True),
            "generator": Adam([{"params": makers}, mapping], RATE, BETAS, fused=True),
            "discriminator": Adam(model.discriminator.parameters(), RATE, BETAS, fused=True),
        }

    def state(self) -> dict[str, Any]:
        """All that is needed to go on, besides the averaged weights."""
        optimizers = {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}
        return {"steps": self.steps, "model": self.model.state_dict()} | optimizers

    def resume(self, averaged: dict[str, Tensor], state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.averaged.load_state_dict(averaged)
        self.model.load_state_dict(state["model"])
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(state[name])

    def step(self) -> dict[str, float]:
        """Its draws depend on its number alone, so a resumed run equals an unbroken one."""
        rng = np.random.default_rng([self.recipe.seed, self._processes.rank, self.steps])
        torch.manual_seed(rng.integers(2**63))
        played = self.steps - self.recipe.warmup
        self.model.train(played < 0)  # batch statistics are fixed once a batch holds one domain
        values = self._warm_up(rng) if played < 0 else self._play(rng)
        memory = min(AVERAGING, max(0, played) / (10 + abs(played)))
        for mean, latest in zip(
            self.averaged.state_dict().values(), self.model.state_dict().values(), strict=True
        ):
            mean.copy_(mean.lerp(latest, 1 - memory) if mean.is_floating_point() else latest)
        self.steps += 1
        return values

    def draw(self, rng: Generator, domain: int, count: int) -> Signs:
        widened = domain == WORN and self.recipe.priors > 0
        surfaces = self.recipe.arch == "layers" or widened
        photos = self._photos[domain].draw(rng, count, surfaces=surfaces)
        if not widened or not (share := int(rng.binomial(count, self.recipe.priors))):
            return photos
        clean = self._photos[CLEAN].draw(rng, share, surfaces=True)
        painted = self._priors.translate(clean, self._priors.sample(share, WORN), WORN)
        parts = ((signs.images, signs.masks, *signs.surface) for signs in (painted, photos))
        images, masks, *surface = (torch.cat(pair)[:count] for pair in zip(*parts, strict=True))
        return Signs(images, masks, tuple(surface))

    def _warm_up(self, rng: Generator) -> dict[str, float]:
        done = (self.steps + 1) / (self.recipe.warmup + 1)
        optimizer = self._optimizers["warmup"]
        optimizer.param_groups[0]["lr"] = _WARMUP_RATE * min(done / 0.03, 1.02 - done, 1)
        with mixed_precision(self._processes.device):
            batch = self.draw(rng, CLEAN, _WARMUP_BATCHES * self.recipe.batch)
            terms = self.model.pair_losses(batch)
        return self._descend(optimizer, terms, {})

    def _play(self, rng: Generator) -> dict[str, float]:
        """Styles come from noise on even steps, and from reference photos on odd ones."""
        model, count = self.model, max(2, self.recipe.batch // len(self.model.directions))
        terms: dict[str, Tensor] = defaultdict(
            lambda: torch.zeros((), device=self._processes.device)
        )
        judged: list[tuple[Signs, Signs, int]] = []
        model.discriminator.requires_grad_(False)
        with mixed_precision(self._processes.device):
            references = [self.draw(rng, domain, count) for domain in (CLEAN, WORN)]
            codes = [model.encode(references[domain], domain) for domain in (CLEAN, WORN)]
            for source, target in model.directions:
                styles = codes[target] if self.steps % 2 else model.sample(count, target)
                fakes, own = self._translate(self.draw(rng, source, count), styles, source, target)
                own["triplet"] = losses.triplet(
                    codes[target], codes[target].roll(1, 0), codes[1 - target]
                )
                judged.append((references[target], fakes, target))
                for name, value in own.items():
                    terms[name] = terms[name] + value / len(model.directions)
            sampled = [model.sample(_KL_SAMPLES, domain) for domain in (CLEAN, WORN)]
            terms["kl"] = losses.kl(model.standardized(torch.cat(sampled)))
            terms |= model.pair_losses(references[CLEAN])
        values = self._descend(self._optimizers["generator"], terms, model.loss_weights)
        return values | self._judge(judged)

    def _translate(
        self, signs: Signs, styles: Tensor, source: int, target: int
    ) -> tuple[Signs, dict[str, Tensor]]:
        model = self.model
        fakes = model.translate(signs, styles, target)
        with torch.no_grad():
            others = model.translate(signs, styles.roll(1, 0), target)
        returned = model.translate(fakes, model.encode(signs, source), source)
        return fakes, {
            "style": losses.style_reconstruction(styles, model.encode(fakes, target)),
            "diversity": losses.diversity(fakes.images, others.images),
            "cycle": losses.cycle(signs.images, returned.images),
            "adversarial": losses.adversarial(model.judge(augmented(fakes), target), real=True),
            "content": losses.content(signs.images, fakes.images),
        }

    def _judge(self, batches: list[tuple[Signs, Signs, int]]) -> dict[str, float]:
        self.model.discriminator.requires_grad_(True)
        rows = []
        for reals, fakes, domain in batches:
            reals, fakes = augmented(reals), augmented(fakes.showing(fakes.images.detach()))
            reals.images.requires_grad_()
            with mixed_precision(self._processes.device):
                on_real, on_fake = self.model.judge(reals, domain), self.model.judge(fakes, domain)
            loss = losses.adversarial(on_real, real=True) + losses.adversarial(on_fake, real=False)
            rows.append(torch.stack([loss, losses.r1(on_real[:, 0], reals.images)]))
        terms = dict(zip(("discriminator", "r1"), torch.stack(rows).mean(dim=0), strict=True))
        return self._descend(self._optimizers["discriminator"], terms, {})

    def _descend(
        self, optimizer: Optimizer, terms: dict[str, Tensor], weights: dict[str, float]
    ) -> dict[str, float]:
        self.model.zero_grad()
        torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum().backward()
        grads = [p.grad for p in self.model.parameters() if p.grad is not None]
        values = torch.stack(list(terms.values())).detach()
        self._processes.average([values, *grads])
        if not math.isfinite(values.sum().item() + torch.nn.utils.get_total_norm(grads).item()):
            raise RunError(
                f"training diverged at step {self.steps + 1}; the last good checkpoint is kept. "
                "Export it, or start again with another --seed"
            )
        optimizer.step()
        return dict(zip(terms, values.tolist(), strict=True))
