"""Segment speckled scenes in PyTorch, with most pixels unlabelled and one class rare."""

import torch

import complexmetrics as cm
from complexmetrics.torch import ComplexAverageCrossEntropy

UNLABELLED = 255
SHARES = torch.tensor([0.75, 0.2, 0.05])
PHASES = torch.tensor([0.0, 2.0, 1.0])


def scenes(count: int, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Two channels of speckle, whose phase difference tells the class of each 8 × 8 field."""
    fields = torch.multinomial(SHARES, count * (size // 8) ** 2, replacement=True).view(count, size // 8, -1)
    labels = fields.repeat_interleave(8, 1).repeat_interleave(8, 2)
    first, noise = torch.randn(2, count, size, size, dtype=torch.complex64)
    second = 0.6 * first * torch.exp(1j * PHASES[labels]) + 0.8 * noise
    return (first.conj() * second)[:, None], labels


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = torch.nn.Conv2d(1, 8, 5, padding="same", dtype=torch.complex64)
        self.output = torch.nn.Conv2d(8, len(SHARES), 1, dtype=torch.complex64)

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        z = self.hidden(z)
        return self.output(torch.complex(z.real.relu(), z.imag.relu()))


def train(loss: torch.nn.Module, steps: int, size: int) -> Network:
    model = Network()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        images, labels = scenes(8, size)
        labels[torch.rand(labels.shape) < 0.8] = UNLABELLED
        optimizer.zero_grad()
        loss(model(images), labels).backward()
        optimizer.step()
    return model


def main(steps: int = 300, size: int = 32) -> dict[str, torch.Tensor]:
    """The held-out confusion matrices, without and with class weights."""
    torch.manual_seed(0)
    images, labels = scenes(64, size)
    matrices = {}
    for name, weights in (("unweighted", None), ("weighted", 1 / (len(SHARES) * SHARES))):
        loss = ComplexAverageCrossEntropy(class_weights=weights, ignore_index=UNLABELLED, from_logits=True)
        matrices[name] = cm.confusion(train(loss, steps, size)(images).detach(), labels, axis=1)
    return matrices


if __name__ == "__main__":
    for name, matrix in main().items():
        recalls = cm.recall(matrix).numpy().round(2)
        print(f"{name}: recall {recalls}, average accuracy {cm.average_accuracy(matrix):.3f}")
