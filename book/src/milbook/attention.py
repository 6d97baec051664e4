"""Attention pooling in PyTorch, as a rival in the wider benchmark. It is no part of `mil`'s API.

PyTorch is imported only to fit or predict, so stored results show without it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from mil._base import BagClassifier, ExplainMixin
from mil._packed import PackedBags
from mil._parameters import check_count, check_grid
from mil._search import Split, one_against_rest

_BATCH_BAGS = 16


@contextmanager
def _torch(seed: int = 0) -> Iterator[Any]:
    """PyTorch, seeded and on one thread. The caller's own settings come back afterwards."""
    try:
        import torch
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'Attention pooling needs PyTorch. In the project\'s folder: pip install ".[attention]"',
            name="torch",
        ) from error
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield torch
    finally:
        torch.set_num_threads(threads)


def _forward(network: Any, bags: PackedBags) -> tuple[Any, Any]:
    """Each bag's logit for each binary problem, and each instance's attention."""
    import torch

    hidden = network["encoder"](torch.tensor(bags.stacked, dtype=torch.float32))
    content, gate = network["gates"](hidden).chunk(2, dim=1)
    scores = network["score"](content.tanh() * gate.sigmoid()).T
    # One row per bag, in which the other bags' instances get no weight.
    own = torch.from_numpy(bags.owners == np.arange(len(bags))[:, None])
    attention = torch.where(own, scores, -torch.inf).softmax(dim=1)
    return network["head"](attention @ hidden), attention.detach().sum(dim=0)


class AttentionPooling(ExplainMixin, BagClassifier):
    """Gated attention pooling (Ilse, Tomczak and Welling, 2018).

    One hidden layer encodes each standardised instance. A bag is the mean of its encoded
    instances under learnt weights, and a logistic output classifies that mean. Adam trains all
    of it on batches of 16 bags. `explain` returns the weights, which sum to 1 in each bag.

    Parameters
    ----------
    learning_rate, weight_decay, n_steps : number or sequence of numbers
        Sequences are searched by two-fold cross-validation on the training bags, as in
        the package's own methods.
    n_hidden : int, default=64
        The width of the encoder. The attention network has half as many nodes.
    random_state : int, RandomState or None, default=None
    """

    _convex = False
    _requires = "torch"

    def __init__(
        self,
        *,
        learning_rate: float | Sequence[float] = 0.005,
        weight_decay: float | Sequence[float] = (0.0001, 0.01),
        n_steps: int | Sequence[int] = (20, 40, 80, 160, 320, 640),
        n_hidden: int = 64,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.n_steps = n_steps
        self.n_hidden = n_hidden
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("n_hidden", self.n_hidden, 2)
        grid = {
            "learning_rate": check_grid("learning_rate", self.learning_rate),
            "weight_decay": check_grid("weight_decay", self.weight_decay),
            "n_steps": check_grid("n_steps", self.n_steps, whole=True),
        }
        bags, signs = self._scale_instances(bags, "standard"), one_against_rest(y).T

        def score(splits: list[Split]) -> np.ndarray:
            scores = np.zeros([len(values) for values in grid.values()])
            for train, held in splits:
                inner, validation = bags.take(train), bags.take(held)
                for r, d in np.ndindex(scores.shape[:2]):
                    settings = grid["learning_rate"][r], grid["weight_decay"][d], grid["n_steps"]
                    for s, network in enumerate(self._train(inner, signs[train], *settings)):
                        logits = _forward(network, validation)[0].detach().numpy()
                        scores[r, d, s] += self._validation_score(logits, y[held])
            return scores

        chosen = self._tune(grid, y, score)
        with self._phase("classify"):
            (self._network,) = self._train(
                bags, signs, chosen["learning_rate"], chosen["weight_decay"], [chosen["n_steps"]]
            )

    def _train(
        self, bags: PackedBags, signs: np.ndarray, rate: float, decay: float, stops: Any
    ) -> Iterator[Any]:
        """Train one network, and yield it after each number of steps in `stops`."""
        with _torch(self._seed) as torch:
            nn, width, half = torch.nn, self.n_hidden, self.n_hidden // 2
            network = nn.ModuleDict(
                {
                    "encoder": nn.Sequential(nn.Linear(bags.n_features, width), nn.ReLU()),
                    "gates": nn.Linear(width, 2 * half),
                    "score": nn.Linear(half, 1, bias=False),
                    "head": nn.Linear(width, signs.shape[1]),
                }
            )
            optimiser = torch.optim.Adam(
                network.parameters(), float(rate), weight_decay=float(decay), fused=True
            )
            rng, targets = self._rng(), torch.tensor(signs, dtype=torch.float32)
            for step in range(1, max(stops) + 1):
                batch = rng.permutation(len(bags))[:_BATCH_BAGS]
                logits = _forward(network, bags.take(batch))[0]
                optimiser.zero_grad()
                nn.functional.softplus(-targets[batch] * logits).mean().backward()
                optimiser.step()
                if step in stops:
                    yield network

    def _batch_rows(self) -> int:
        return 4096  # the weights form a matrix of bags by instances

    def _outputs(self, bags: PackedBags) -> np.ndarray:
        with _torch() as torch, torch.no_grad():
            return _forward(self._network, bags)[0].numpy()

    def _evidence(self, bags: PackedBags, problems: np.ndarray) -> np.ndarray:
        with _torch() as torch, torch.no_grad():
            return _forward(self._network, bags)[1].numpy()


class DeepAttention(AttentionPooling):
    """The same pooling, on the network and with the training of Wang et al.'s MI-Net.

    Ilse et al. build on that network: three layers of 256, 128 and 64 nodes, with dropout. SGD
    with a momentum of 0.9 takes one bag at a time. Nothing is tuned, and the last epoch counts.

    Parameters
    ----------
    learning_rate, weight_decay : float
    n_epochs : int, default=50
    random_state : int, RandomState or None, default=None
    """

    def __init__(
        self,
        *,
        learning_rate: float = 0.0005,
        weight_decay: float = 0.005,
        n_epochs: int = 50,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _fit(self, bags: PackedBags, y: np.ndarray) -> None:
        check_count("n_epochs", self.n_epochs)
        bags, signs = self._scale_instances(bags, "standard"), one_against_rest(y).T
        with _torch(self._seed) as torch, self._phase("classify"):
            nn = torch.nn
            layers = [
                layer
                for shape in pairwise((bags.n_features, 256, 128, 64))
                for layer in (nn.Linear(*shape), nn.ReLU(), nn.Dropout(0.5))
            ]
            network = nn.ModuleDict(
                {
                    "encoder": nn.Sequential(*layers),
                    "gates": nn.Linear(64, 2 * 64),
                    "score": nn.Linear(64, 1, bias=False),
                    "head": nn.Linear(64, signs.shape[1]),
                }
            )
            optimiser = torch.optim.SGD(
                network.parameters(),
                self.learning_rate,
                momentum=0.9,
                weight_decay=self.weight_decay,
                fused=True,
            )
            rng, targets = self._rng(), torch.tensor(signs, dtype=torch.float32)
            singles = [bags.take([i]) for i in range(len(bags))]
            for i in np.concatenate([rng.permutation(len(bags)) for _ in range(self.n_epochs)]):
                optimiser.zero_grad()
                logits = _forward(network, singles[i])[0]
                nn.functional.softplus(-targets[i] * logits).mean().backward()
                optimiser.step()
            self._network = network.eval()
