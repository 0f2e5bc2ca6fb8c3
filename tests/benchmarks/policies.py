"""A 5-8-2 network as a NumPy policy, beside the built-in one, on one thread."""

import time

import numpy as np

import khevo
from measuring import row

POPULATION, REPEATS = 1024, 15


class Network(khevo.Policy):
    genes = 8 * 6 + 2 * 9

    def __init__(self, genomes):
        self.hidden = genomes[:, :48].reshape(-1, 8, 6)
        self.wheels = genomes[:, 48:].reshape(-1, 2, 9)

    def act(self, inputs):
        return np.tanh(_sums(self.wheels, np.maximum(_sums(self.hidden, inputs), 0)))


def _sums(weights, values):
    return weights[..., 0] + np.einsum("rus,rs->ru", weights[..., 1:], values)


def policies():
    """Where a contact freezes the robot, the built-in network skips the rest of its trial."""
    row("Contact", "Controller", "ms a generation", "Million steps a second", header=True)
    genomes = np.random.default_rng(1).normal(0, 0.5, (POPULATION, Network.genes))
    for contact in "slide", "freeze":
        for name, policy in ("built-in", None), ("policy", Network):
            changes = {"robot.contact": contact}
            simulator = khevo.Simulator("kheperax", changes, seed=1, threads=1, policy=policy)
            seconds = min(_seconds(simulator, genomes) for _ in range(REPEATS))
            speed = simulator.steps / REPEATS / seconds
            row(contact, name, f"{1000 * seconds:.1f}", f"{speed / 1e6:.1f}")


def _seconds(simulator, genomes):
    began = time.process_time()
    simulator.evaluate(genomes, generation=1)
    return time.process_time() - began
