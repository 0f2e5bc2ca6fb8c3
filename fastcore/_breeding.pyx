"""Arithmetic on every gene of a generation, in one pass where NumPy would take several."""

from libc.stdint cimport uint16_t


def recombine(
    const double[:, ::1] parents not None,
    const Py_ssize_t[:, ::1] couples not None,
    const double[:, ::1] mixing not None,
    double[:, ::1] draws not None,
):
    cdef Py_ssize_t child, gene, count = parents.shape[0], genes = parents.shape[1]
    cdef const double* first
    cdef const double* second
    cdef double* out
    cdef double blend, swap, share
    if not (
        couples.shape[0] == mixing.shape[0] == 2
        and couples.shape[1] == mixing.shape[1] == draws.shape[0]
        and draws.shape[1] == genes > 0
    ):
        raise ValueError("the arrays' shapes do not agree")
    for child in range(draws.shape[0]):
        if not (0 <= couples[0, child] < count and 0 <= couples[1, child] < count):
            raise IndexError("no such parent")
        first, second = &parents[couples[0, child], 0], &parents[couples[1, child], 0]
        blend, swap, out = mixing[0, child], mixing[1, child], &draws[child, 0]
        for gene in range(genes):
            share = blend + <double>(out[gene] < swap)
            out[gene] = first[gene] * (1 - share) + second[gene] * share


def mutate(
    const double[:, :] genomes not None,
    const double[:, :] step_sizes not None,
    double[:, ::1] noise not None,
):
    cdef Py_ssize_t child, gene, genes = noise.shape[1], each_gene = step_sizes.shape[1] > 1
    if not (
        genomes.shape[0] == step_sizes.shape[0] == noise.shape[0]
        and genomes.shape[1] == genes
        and step_sizes.shape[1] in (1, genes)
    ):
        raise ValueError("the arrays' shapes do not agree")
    for child in range(noise.shape[0]):
        for gene in range(genes):
            noise[child, gene] *= step_sizes[child, gene * each_gene]
            noise[child, gene] += genomes[child, gene]


def express(
    const double[:, :] genomes not None,
    const Py_ssize_t[::1] gene_of_weight not None,
    double limit,
    float[:, ::1] weights not None,
):
    cdef Py_ssize_t row, weight, count = gene_of_weight.shape[0]
    if weights.shape[0] != genomes.shape[0] or weights.shape[1] != count:
        raise ValueError("the arrays' shapes do not agree")
    for weight in range(count):
        if not 0 <= gene_of_weight[weight] < genomes.shape[1]:
            raise IndexError("no such gene")
    for row in range(genomes.shape[0]):
        for weight in range(count):
            weights[row, weight] = max(min(genomes[row, gene_of_weight[weight]], limit), -limit)


def add_levels(
    double[:, ::1] genomes not None,
    const uint16_t[::1] draws not None,
    const float[::1] levels not None,
    double factor,
):
    cdef Py_ssize_t row, gene, genes = genomes.shape[1]
    if draws.shape[0] < genomes.shape[0] * genes or levels.shape[0] != 1 << 16:
        raise ValueError("the arrays' shapes do not agree")
    for row in range(genomes.shape[0]):
        for gene in range(genes):
            genomes[row, gene] += levels[draws[row * genes + gene]] * factor
