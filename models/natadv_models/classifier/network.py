"""The small classifiers. Each takes RGB from 0 to 1, and gives logits."""

from torch import Tensor, nn

from natadv_models.layers import conv_block, standardize


class FeaturesAndHead(nn.Module):
    """A classifier in two stages, between which Grad-CAM reads a map (batch, channels, y, x)."""

    features: nn.Module
    head: nn.Module


class SignNet(FeaturesAndHead):
    """The network of the bundled classifiers: seven convolutions, then a linear layer."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            conv_block(3, 32),
            nn.MaxPool2d(2),
            conv_block(32, 48),
            conv_block(48, 48),
            nn.MaxPool2d(2),
            conv_block(48, 96),
            conv_block(96, 96),
            nn.MaxPool2d(2),
            conv_block(96, 160),
            conv_block(160, 160),
        )
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(160, classes))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(standardize(images)).mean(dim=(2, 3)))
        return logits


class LisaCnn(FeaturesAndHead):
    """The three convolutions of Eykholt et al. (2018), which the leaf paper attacks."""

    def __init__(self, classes: int, side: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 64, 8, stride=2, padding=3),
            nn.ReLU(),
            nn.Conv2d(64, 128, 6, stride=2),
            nn.ReLU(),
        )
        last = (side // 2 - 6) // 2 - 3
        self.head = nn.Sequential(
            nn.Conv2d(128, 128, 5), nn.ReLU(), nn.Flatten(), nn.Linear(128 * last**2, classes)
        )

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(standardize(images)))
        return logits
