"""The image tower of OpenAI's CLIP ViT-B/32, under open_clip's tensor names."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDTH, _HEADS, _DEPTH, _TOKENS = 768, 12, 12, 50


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.in_proj_weight = nn.Parameter(torch.randn(3 * _WIDTH, _WIDTH) / 50)
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * _WIDTH))
        self.out_proj = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, tokens: Tensor, wanted: int) -> Tensor:
        packed = functional.linear(tokens, self.in_proj_weight, self.in_proj_bias)
        query, key, value = packed.view(-1, _TOKENS, 3, _HEADS, 64).permute(2, 0, 3, 1, 4)
        mixed = (query[:, :, :wanted] @ key.mT / 8).softmax(dim=-1) @ value
        output: Tensor = self.out_proj(mixed.transpose(1, 2).reshape(-1, _WIDTH))
        return output


class _Block(nn.Module):
    """Tokens are rows of one matrix, so each layer is a Gemm that takes its weights as stored."""

    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.attn, self.ln_2 = nn.LayerNorm(_WIDTH), _Attention(), nn.LayerNorm(_WIDTH)
        self.mlp = nn.ModuleDict(
            {"c_fc": nn.Linear(_WIDTH, 4 * _WIDTH), "c_proj": nn.Linear(4 * _WIDTH, _WIDTH)}
        )

    def forward(self, tokens: Tensor, last: bool) -> Tensor:
        """Only the class token of the last block is ever read, so the others are skipped."""
        attended = self.attn(self.ln_1(tokens), 1 if last else _TOKENS)
        tokens = (tokens.view(-1, _TOKENS, _WIDTH)[:, 0] if last else tokens) + attended
        hidden = self.mlp["c_fc"](self.ln_2(tokens))
        output: Tensor = tokens + self.mlp["c_proj"](hidden * torch.sigmoid(1.702 * hidden))
        return output


class _Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resblocks = nn.ModuleList(_Block() for _ in range(_DEPTH))

    def forward(self, tokens: Tensor) -> Tensor:
        for depth, block in enumerate(self.resblocks, 1):
            tokens = block(tokens, depth == _DEPTH)
        return tokens


class _Tower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, _WIDTH, 32, stride=32, bias=False)
        self.class_embedding = nn.Parameter(torch.zeros(_WIDTH))
        self.positional_embedding = nn.Parameter(torch.zeros(_TOKENS, _WIDTH))
        self.ln_pre, self.ln_post = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.transformer = _Transformer()
        self.proj = nn.Parameter(torch.randn(_WIDTH, 512) / 50)

    def forward(self, images: Tensor) -> Tensor:
        patches = self.conv1(images).flatten(2).mT
        tokens = torch.cat([self.class_embedding.expand(patches.shape[0], 1, -1), patches], dim=1)
        tokens = self.ln_pre(tokens + self.positional_embedding).reshape(-1, _WIDTH)
        embedding: Tensor = self.ln_post(self.transformer(tokens)) @ self.proj
        return embedding


class Clip(nn.Module):
    """Normalised RGB at 224 px to the 512-value embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.visual = _Tower()

    def forward(self, images: Tensor) -> Tensor:
        embedding: Tensor = self.visual(images)
        return embedding
