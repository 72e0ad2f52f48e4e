// Each cluster's sums, in the fixed point of `cluster_sums.rs`. Only points that have moved touch them.
// Blocks are spread over several copies, to reduce contention on the atomics.
#pragma once
#include "problem.cuh"

// With fewer columns than this, each thread adds its own point.
constexpr unsigned NARROW = 8;

inline size_t sums_offset(const Table& table, const Model& model, unsigned copy, unsigned cluster) {
    return (size_t(copy) * model.clusters + cluster) * (table.columns + 1);
}

// Moves every `stride`th column of a point from `first` on. The one after the last is the size.
inline void transfer(const Table& table, const Model& model, unsigned point, unsigned from, unsigned to,
                     unsigned first, unsigned stride) {
    unsigned copy = blockIdx.x % model.copies;
    size_t source = sums_offset(table, model, copy, from), target = sums_offset(table, model, copy, to);
    auto accumulate = [&](Count* sums, unsigned column, long long amount) {
        if (amount == 0) return;
        atomicAdd(sums + target + column, Count(amount));
        if (from != UNLABELLED) atomicAdd(sums + source + column, Count(-amount));
    };
#pragma unroll 4
    for (unsigned column = first; column < table.columns; column += stride) {
        float scaled = __ldg(row(table, point) + column) * __ldg(table.scales + column);
        accumulate(model.wholes, column, __float2ll_rn(scaled));
        float rest = scaled - rintf(scaled);
        if (rest != 0) accumulate(model.fractions, column, __float2ll_rn(rest * table.fraction));
    }
    if (first == 0) accumulate(model.wholes, table.columns, 1);
}

// Gives each thread's point its `label`, unless that is UNLABELLED. The whole block calls it.
inline void relabel(const Table& table, const Model& model, unsigned point, unsigned label) {
    unsigned old = label == UNLABELLED ? label : model.labels[point];
    if (old != label) model.labels[point] = label;
    if (table.columns < NARROW) {
        if (old != label) transfer(table, model, point, old, label, 0, 1);
    } else {
        for (unsigned movers = __ballot_sync(ALL, old != label); movers; movers &= movers - 1) {
            unsigned mover = __ffs(movers) - 1;
            transfer(table, model, __shfl_sync(ALL, point, mover), __shfl_sync(ALL, old, mover),
                     __shfl_sync(ALL, label, mover), lane(), 32);
        }
    }
    unsigned moved = __syncthreads_count(old != label);
    if (threadIdx.x == 0 && moved > 0) atomicAdd(&model.tally->moved, moved);
}

// Moves each centre to its cluster's mean, with a thread for each value.
extern "C" __global__ void average(Table table, Model model) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned cluster = at / table.columns, column = at % table.columns;
    if (cluster >= model.clusters) return;
    long long whole = 0, fraction = 0, size = 0;
#pragma unroll 8
    for (unsigned copy = 0; copy < model.copies; ++copy) {
        size_t first = sums_offset(table, model, copy, cluster);
        whole += model.wholes[first + column];
        fraction += model.fractions[first + column];
        size += model.wholes[first + table.columns];
    }
    double sum = (double(whole) + double(fraction) / table.fraction) / table.scales[column];
    if (size > 0) model.centres[at] = sum / size;
}
