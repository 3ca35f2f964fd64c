"""A small convolutional classifier for sign crops."""

from torch import Tensor, nn

from natadv_models.layers import conv_block, standardize

SIZE = 40


class SignNet(nn.Module):
    """RGB in 0 to 1, (batch, 3, SIZE, SIZE), to logits."""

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
