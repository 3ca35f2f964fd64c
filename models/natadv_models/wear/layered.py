"""`--arch layers`: coats of wear in one direction, and a restorer in the other."""

import torch
from torch import Tensor, nn

from natadv_core.choices import USUAL_ALPHA, WEAR_KINDS
from natadv_core.perturbations.wear.style import spread
from natadv_models.layers import he_initialised
from natadv_models.wear import losses
from natadv_models.wear.augment import relit
from natadv_models.wear.generator import PainterNet, SignEncoder, StyleMapping
from natadv_models.wear.networks import PatchDiscriminator, Restorer, StyleEncoder
from natadv_models.wear.translator import CLEAN, WORN, Signs, Translator

_KINDS = len(WEAR_KINDS)


class LayeredGenerator(nn.Module):
    """The networks that wear a sign, and the one that restores it."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.painter, self.restorer = SignEncoder(), PainterNet(), Restorer()


class Layered(Translator):
    """A style, as the losses see it, is each kind's exposure, from 0 to 1."""

    generator: LayeredGenerator
    mapping: StyleMapping
    directions = ((CLEAN, WORN), (WORN, CLEAN))
    # At the paper's weight, KL would hold the mix of kinds at the priors'. The pair losses are
    # heavy, or the discriminator's pull would make the restorer repaint clean signs.
    loss_weights = losses.WEIGHTS | {"kl": 0.05, "restoration": 30, "recognition": 30}

    def __init__(self) -> None:
        super().__init__()
        self.generator, self.mapping = LayeredGenerator(), StyleMapping()
        self.style_encoder = he_initialised(StyleEncoder())
        self.discriminator = PatchDiscriminator()
        noise = torch.randn(2000, _KINDS, generator=torch.Generator().manual_seed(0))
        worn = self.mapping.overall(noise).sigmoid().detach()
        moments = torch.std_mean(torch.cat([worn, torch.zeros_like(worn)]), dim=0)
        self.usual = nn.Buffer(torch.stack(moments), persistent=False)

    def standardized(self, styles: Tensor) -> Tensor:
        """By the priors' own spread, so that KL keeps rare kinds of wear from dying out."""
        return torch.div(styles - self.usual[1], self.usual[0])

    def translate(self, signs: Signs, styles: Tensor, domain: int) -> Signs:
        if domain == CLEAN:  # there is only one way to be clean
            return signs.showing(self.generator.restorer.restore(signs.images, signs.masks))
        alphas = styles.new_full((len(signs), _KINDS), USUAL_ALPHA)
        return self.paint(signs, torch.logit(styles, eps=1e-3), alphas)

    def sample(self, count: int, domain: int) -> Tensor:
        return self._logits(count).sigmoid() * (domain == WORN)

    def encode(self, signs: Signs, domain: int) -> Tensor:
        return torch.sigmoid(self.style_encoder(signs.images, signs.masks))

    def judge(self, signs: Signs, domain: int) -> Tensor:
        logits: Tensor = self.discriminator(signs.images, signs.masks)[:, domain]
        return logits

    def paint(self, signs: Signs, logits: Tensor, alphas: Tensor) -> Signs:
        """`logits` and `alphas` are (n, kinds). Thin edges of paint need full precision."""
        *surface, noise = signs.surface
        image = ((signs.images + 1) * 127.5).flatten(2)
        rows = torch.from_numpy(spread(signs.images.shape[-1])).to(image.device)
        with torch.autocast(image.device.type, enabled=False):
            style = torch.cat([logits, self.mapping.places(noise)], dim=1)
            encoded = self.generator.encoder(image, *surface)
            worn = self.generator.painter(style, alphas, rows, rows.T, image, *encoded)
        return signs.showing((worn.view_as(signs.images) / 127.5 - 1).clamp(-1, 1))

    def pair_losses(self, clean: Signs) -> dict[str, Tensor]:
        """Wear of any strength, with kinds left out at random, and now and then none at all.

        Half of it is from the priors, so that kinds which the photos seldom show are not forgotten.
        """
        with torch.no_grad():
            trust = torch.arange(len(clean), device=clean.images.device)[:, None] % 2
            logits = self._logits(len(clean), trust)
            each, alone, none = (
                torch.rand_like(logits),
                *torch.rand_like(logits[:, :2]).T[..., None],
            )
            present = (each < torch.where(alone < 0.35, 0.35, 1)) & (none > 0.15)
            alphas = logits.new_empty(len(clean), 1).uniform_(0.4, 1.4) * present
            worn, target = relit(self.paint(clean, logits, alphas).images, clean.images)
            masks = clean.masks
            if torch.rand(()) < 0.5:
                worn, target, masks = (planes.flip(3) for planes in (worn, target, masks))
        restored = self.generator.restorer.restore(worn, masks)
        shown = (logits.sigmoid() * alphas / USUAL_ALPHA).clamp(max=1)
        recovered = self.encode(Signs(worn, masks), WORN)
        return {
            "restoration": losses.cycle(target, restored) + losses.dissimilarity(target, restored),
            "recognition": 0.4 * losses.style_reconstruction(shown, recovered),
        }

    def _logits(self, count: int, trust: Tensor | float = 1) -> Tensor:
        noise = self.mapping.mean.new_empty(count, _KINDS).normal_()
        with torch.autocast(noise.device.type, enabled=False):
            return self.mapping.overall(noise, trust)
