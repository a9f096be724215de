"""Train a complex network in PyTorch."""

import torch
from gaussians import correlated_gaussians, optimal_accuracy

import complexmetrics as cm
from complexmetrics.torch import ComplexAverageCrossEntropy


class Network(torch.nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(length, 50, dtype=torch.complex64)
        self.output = torch.nn.Linear(50, 2, dtype=torch.complex64)

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        z = self.hidden(z)
        z = self.output(torch.complex(z.real.relu(), z.imag.relu()))
        return torch.complex(z.real.softmax(1), z.imag.softmax(1))


def main(per_class: int = 10_000, length: int = 128, epochs: int = 6) -> tuple[float, float]:
    torch.manual_seed(0)
    train, held_out = (correlated_gaussians(per_class, length, seed) for seed in (0, 1))
    x, labels = map(torch.from_numpy, train)
    model, loss = Network(length), ComplexAverageCrossEntropy()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(100):
            optimizer.zero_grad()
            loss(model(x[batch]), labels[batch]).backward()
            optimizer.step()
    with torch.no_grad():
        accuracy = cm.accuracy(model(torch.from_numpy(held_out[0])), held_out[1], axis=1)
    return float(accuracy), optimal_accuracy(*held_out)


if __name__ == "__main__":
    print("Held-out accuracy {:.4f}; the optimal rule has {:.4f}".format(*main()))
